"""The limits on what users type. Services, forms and serializers all take them from here."""

# The largest whole number that both databases and a browser's JSON hold exactly.
MAX_ID = 2**53
MAX_YEAR = 9999
MAX_QUERY = 300
MAX_COMMENT = 2000

# An entry of the register.
MAX_LABEL = 1000
MAX_DESCRIPTION = 20_000
MAX_ALIASES = 500
