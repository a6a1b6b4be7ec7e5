"""Why a candidate scored as it did, in plain words."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from linking.candidates.catalogue import EntityProfile
from linking.candidates.document import DocumentContext
from linking.features.block import Evidence
from linking.features.layout import SECOND
from linking.features.register import LISTED

_REASONS = 3
_NOTICEABLE = 0.25
_DAY = 1 / 372
_KINDS = {"PER": "a person", "LOC": "a place", "ORG": "an organisation", "WORK": "a work"}


@dataclass(frozen=True, slots=True)
class _Subject:
    values: Mapping[str, float]
    profile: EntityProfile
    context: DocumentContext
    helped: bool


def _counted(count: float, noun: str) -> str:
    return f"{count:.0f} {noun}{'' if round(count) == 1 else 's'}"


def _name(s: _Subject) -> str | None:
    v = s.values
    if not s.profile.names:
        return None
    if not s.helped and v["gender_fit"] < 0:
        return "the title does not suit this person"
    if not s.helped:
        return "another candidate's name fits better" if v["match_margin"] < 0 else None
    for holds, words in (
        (v["in_office"], "held this office on the document's date"),
        (v["by_named_author"], "a work by the author named"),
        (v["exact"] == 1, "has exactly this name"),
        (v["exact"] > 0, "is also known by this name"),
        (v["acronym"] > 0.5, "the letters are its initials"),
        (v["surname"] > 0.95, "its name ends in this one"),
        (v["abbreviation"] > 0.5, "this abbreviates its name"),
        (v["forward"] > 0.9, "its name contains this one"),
        (v["forward"] > 0.4 or v["spelling"] > 0.6, "has a similar name"),
    ):
        if holds:
            return words
    return None


def _type(s: _Subject) -> str | None:
    kinds = " or ".join(_KINDS[kind] for kind in s.profile.entity.types if kind in _KINDS)
    if s.values["type_match"] == s.helped:
        return f"is {kinds}, as tagged" if s.helped else f"is {kinds}, unlike the tag"
    return None


def _dates(s: _Subject) -> str | None:
    period, begin, end = s.context.period, s.profile.begin, s.profile.end
    if period is None or begin is None:
        return None
    began, ended = ("born", "died") if "PER" in s.profile.entity.types else ("began", "ended")
    if begin >= period[1]:
        return (
            None if s.helped else f"{began} {_years(period[1] - _DAY, begin)} after this document"
        )
    if end is not None and end <= period[0]:
        return f"{ended} {_years(end - _DAY, period[0])} before this document"
    if begin >= period[0]:
        return f"{began} at the time of this document"
    return f"{began} {_years(begin, period[0])} before this document"


def _years(earlier: float, later: float) -> str:
    years = math.floor(later) - math.floor(earlier)
    return _counted(years, "year") if years and later - earlier >= 1 else "shortly"


def _same_name(s: _Subject) -> str | None:
    count, rival = s.values["name_count"], s.values["typed_share_margin"] < 0
    if not s.helped:
        return "this name was more often given another answer" if rival else None
    return f"chosen for this name in {_counted(count, 'other document')}" if count else None


def _in_project(s: _Subject) -> str | None:
    count = s.values["entity_count"]
    if not s.helped:
        return (
            "never chosen in this project" if s.values["entity_count_margin"] < count == 0 else None
        )
    return f"chosen in {_counted(count, 'other document')} of this project" if count else None


def _in_register(s: _Subject) -> str | None:
    if s.values["source"] == LISTED:
        return "is in the project's register" if s.helped else None
    return None if s.helped or s.values["best_entry"] < 0.5 else "is not in the project's register"


def _first(s: _Subject, *tests: tuple[str, float, str]) -> str | None:
    """The words for the first feature that is above its threshold."""
    return next(
        (words for name, least, words in tests if s.helped and s.values[name] > least), None
    )


def _in_letter(s: _Subject) -> str | None:
    return _first(
        s,
        ("is_sender", 0, "wrote this letter"),
        ("is_addressee", 0, "received this letter"),
        ("is_place_of_letter", 0, "the letter was written there or sent there"),
        ("name_with_least", 0.3, "these correspondents have used this name for it"),
        ("recent_with", 0.28, "these correspondents spoke of it within a year"),
        ("entity_with_least", 0, "named in other letters of these correspondents"),
    )


def _related(s: _Subject) -> str | None:
    return _first(
        s,
        ("described_as", 0, "its entry describes it with this word"),
        ("related_to_sender", 0, "the register relates it to the sender"),
        ("related_to_addressee", 0, "the register relates it to the addressee"),
        ("related_to_neighbour", 0, "the register relates it to a neighbouring name"),
        ("related_in_document", 0, "the register relates it to another name in this document"),
        ("related_to_place", 0, "the register relates it to the place of writing"),
        ("family_name", 0, "has a correspondent's surname"),
    )


def _in_document(s: _Subject) -> str | None:
    v = s.values
    if not s.helped:
        rival = v["decided_same_name_margin"] < 0
        return "this name has another answer in this document" if rival else None
    for holds, words in (
        (v["decided_same_name"], "chosen for this name in this document"),
        (v["correspondent"], "wrote or received this document"),
        (v["resolved_fuller"] > 0.5, "named more fully in this document"),
        (v["decided_here"], "chosen elsewhere in this document"),
        (v["resolved_in_title"], "seems to be named in the title"),
        (v["resolved_here"], "seems to be named elsewhere in this document"),
    ):
        if holds:
            return words
    return None


def _fame(s: _Subject) -> str | None:
    if not s.profile.names:
        return None
    if s.helped:
        return "the best known of the candidates" if s.values["popularity_margin"] > 0 else None
    return "less well known than another candidate" if s.values["popularity_margin"] < 0 else None


def _when(feature: str, words: str, least: float = 0.0) -> Callable[[_Subject], str | None]:
    """A reason that speaks for a candidate whenever a feature is high enough."""
    return lambda s: _first(s, (feature, least, words))


def _rejected(s: _Subject) -> str | None:
    count = s.values["rejections"]
    return f"rejected for this name in {_counted(count, 'document')}" if count else None


_PHRASES: dict[Evidence, Callable[[_Subject], str | None]] = {
    Evidence.NAME: _name,
    Evidence.TYPE: _type,
    Evidence.DATES: _dates,
    Evidence.FAME: _fame,
    Evidence.SAME_NAME: _same_name,
    Evidence.SIMILAR_NAMES: _when("similar_vote", "known in this project under a similar name"),
    Evidence.USE: _in_project,
    Evidence.NEAR_DATE: _when(
        "entity_recency", "chosen within a year of this document's date", 0.28
    ),
    Evidence.NEAR_FILE: _when("entity_order", "chosen in a neighbouring file", 0.14),
    Evidence.PASSAGES: _when("entity_passage", "chosen in a similar passage", 0.08),
    Evidence.TOGETHER: _when("together", "has appeared with the neighbouring names before"),
    Evidence.REJECTIONS: _rejected,
    Evidence.DOCUMENT: _in_document,
    Evidence.NEIGHBOURS: _when("author_beside", "is connected with a neighbouring name"),
    Evidence.MORE_NAME: _when("name_in_document", "more of its name appears in this document"),
    Evidence.DESCRIPTION: _when("described", "its description suits the passage"),
    Evidence.CORPUS: _when("mean_trait", "resembles the other entities in these texts", 0.2),
    Evidence.REGISTER: _in_register,
    Evidence.CORRESPONDENTS: _in_letter,
    Evidence.RELATIONS: _related,
    Evidence.ENCODER: _when("nearness", "among the encoder's nearest entities", 1 / 3),
}
_GROUPING = np.zeros((len(SECOND.names), len(_PHRASES)))
for _index, _evidence in enumerate(_PHRASES):
    _GROUPING[SECOND.columns[_evidence], _index] = 1
# For a candidate chosen for this very name, these features all tell of those same decisions.
_SAME_DECISIONS = "similar_", "entity_count", "date_vote", "order_vote", "word_vote", "words_known"
_BY_NAME = _GROUPING.copy()
_BY_NAME[[name.startswith(_SAME_DECISIONS) for name in SECOND.names]] = _GROUPING[
    SECOND.names.index("name_count")
]


def reasons(
    values: Mapping[str, float],
    contributions: np.ndarray,
    profile: EntityProfile,
    context: DocumentContext,
) -> tuple[str, ...]:
    """Word the evidence that moved a score most. What lowered it begins with "against:"."""
    moved = (contributions @ (_BY_NAME if values["name_count"] else _GROUPING)).tolist()
    found: list[str] = []
    for amount, phrase in sorted(
        zip(moved, _PHRASES.values(), strict=True), key=lambda m: -abs(m[0])
    ):
        if abs(amount) < _NOTICEABLE or len(found) == _REASONS:
            break
        if words := phrase(_Subject(values, profile, context, amount > 0)):
            found.append(words if amount > 0 else f"against: {words}")
    return tuple(found)
