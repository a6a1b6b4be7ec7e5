"""Small words that play the same part in several languages.

The shipped tagger learned from Italian. Through these classes, what it knows of "di", "nel" and
"conte" carries over to "von", "dans" and "Earl".
"""

_CLASSES = {
    "article": """il lo la i gli le l un uno una les une the an der die das den dem ein eine einer
        einem einen el los las""",
    "of": """di d de del dello della dell dei degli delle du des of von van vom""",
    "in": """in nel nello nella nell nei negli nelle en dans im ins nach at near presso bei""",
    "to": """a ad à al allo alla all ai agli alle au aux to zu zum zur da dal dalla dall from aus
        ab ex""",
    "and": """e ed et and und y o or ou oder ac atque""",
    "title": """sig signor signore signora conte contessa marchese don padre abate prof professor
        dott on onorevole monsignor cardinale san santo re papa monsieur madame mme mlle comte abbé
        roi saint mr mrs miss sir lord lady dr earl king st herr herrn hr frau fräulein graf gräfin
        könig kaiser señor doña dominus dominum domino sanctus rex""",
}
_CLASS_OF = {word: name for name, words in _CLASSES.items() for word in words.split()}


def word_class(word: str) -> str | None:
    return _CLASS_OF.get(word.lower())
