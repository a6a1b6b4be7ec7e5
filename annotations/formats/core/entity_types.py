"""The words that editions use for our four types, in `type`, `class` and `typeof`."""

import re
from functools import lru_cache

_WORDS = {
    "PER": "person persons pers per persname personname people persona personne human",
    "LOC": "place places loc location placename luogo lieu ort geo city town country settlement"
    " region state administrativearea landform spatialthing feature populatedplace",
    "ORG": "org organization organisation orgname institution corporatebody corporation"
    " organizzazione governmentorganization educationalorganization politicalparty",
    "WORK": "work lit book opera works werk oeuvre creativework codex artwork worktitle",
}
_TYPES = {word: type for type, words in _WORDS.items() for word in words.split()}
_NO_TYPES = ("name", "unknown", "other", "misc", "none", "undefined", "unspecified")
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


@lru_cache(maxsize=1024)
def type_code(value: str) -> str:
    """The type that a TEI `type` attribute names: one of the four, or a word of the edition's."""
    words = re.findall(r"[^\W\d_][\w-]{0,39}", value.lower())
    # "pec_person" is a person, but a "city-gate" is no city.
    known = type_in(value) or type_in(re.split("[_-]", words[0])[-1] if words else "")
    return known or next((word for word in words if word not in _NO_TYPES), "")


def usual_word(type: str) -> str:
    return USUAL_WORDS.get(type, type)
