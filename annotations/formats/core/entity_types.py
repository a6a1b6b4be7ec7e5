"""The words that editions use for our four types, in `type`, `class` and `typeof`."""

import re
from functools import lru_cache

_WORDS = {
    "PER": "person pers per persname personname people persona personne human",
    "LOC": "place loc location placename luogo lieu ort geo city town country settlement region"
    " state administrativearea landform spatialthing feature populatedplace",
    "ORG": "org organization organisation orgname institution corporatebody corporation"
    " organizzazione governmentorganization educationalorganization politicalparty",
    "WORK": "work lit book opera werk oeuvre creativework codex artwork worktitle",
}
_TYPES = {word: type for type, words in _WORDS.items() for word in words.split()}
USUAL_WORDS = {"PER": "person", "LOC": "place", "ORG": "organization", "WORK": "work"}


def local_name(term: str) -> str:
    """ "foaf:Person" and "http://schema.org/Person" both give "person"."""
    return term[max(map(term.rfind, ":/#")) + 1 :].lower()


@lru_cache(maxsize=1024)
def type_word(terms: str) -> tuple[str, str]:
    """The first of several terms that names a type, and that type. Both empty if none does."""
    for term in terms.split():
        # CIDOC CRM numbers its classes: E21_Person.
        if type := _TYPES.get(re.sub(r"^e\d+_|[_-]", "", local_name(term))):
            return term, type
    return "", ""


def type_in(terms: str) -> str:
    return type_word(terms)[1]
