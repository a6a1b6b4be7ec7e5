"""The Django application: editions, decisions and the pages on which they are made."""
