"""The features, in blocks. A row is the blocks of its pass laid end to end, then the margins.

The paper's nine are `distance` with its four statistics, `levenshtein`, `jaccard`, `type_match`
and `time_delta`. Counts from the project are in documents other than the mention's own.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from linking.ranking.choices import Choices
from linking.records import TYPES

UNKNOWN = math.nan
CANDIDATE, NOT_IN_WIKIDATA, NOT_FOUND = range(3)
"""The kinds of option. Each mention's last two options are the last two kinds."""


def type_flags(types: Collection[str]) -> list[float]:
    return [float(kind in types) if any(types) else UNKNOWN for kind in TYPES]


class Wording(NamedTuple):
    """The mention itself, and how the project has fared with names like it."""

    names_person: float
    names_place: float
    names_organisation: float
    names_work: float
    letters: float
    word_count: float
    abbreviated: float
    capitals: float
    lower_case: float
    commonness: float
    namesakes: float
    name_total: float
    name_novelty: float
    """The share of this name's decisions whose answer never came again."""
    name_echo: float
    """The share of this name's decisions whose entity had another name in the same document."""
    year_only: float
    person_adjoins: float
    project_novelty: float
    project_nil_share: float


class Found(NamedTuple):
    """From the name index: see `linking.kb.Match`."""

    rank: float = UNKNOWN
    match: float = UNKNOWN
    exact: float = UNKNOWN
    trigram: float = UNKNOWN
    words: float = UNKNOWN
    covered: float = UNKNOWN
    surname: float = UNKNOWN
    abbreviation: float = UNKNOWN
    acronym: float = UNKNOWN
    link_share: float = UNKNOWN
    popularity: float = UNKNOWN
    in_office: float = 0
    by_named_author: float = 0


class Standing(NamedTuple):
    is_person: float = UNKNOWN
    is_place: float = UNKNOWN
    is_organisation: float = UNKNOWN
    is_work: float = UNKNOWN
    item_number: float = UNKNOWN
    """The logarithm of the QID's number: well-known things came to Wikidata first."""
    sitelinks: float = UNKNOWN
    aliases: float = UNKNOWN
    described: float = UNKNOWN
    common_noun: float = UNKNOWN


class Fit(NamedTuple):
    option: float
    type_match: float = UNKNOWN
    time_delta: float = UNKNOWN
    """Years from the entity's beginning to the document, on a signed logarithmic scale."""
    since_end: float = UNKNOWN
    newness: float = UNKNOWN
    """How lately it began, if it existed at the time: which of many cabinets is in office."""


class History(NamedTuple):
    name_count: float = 0
    name_share: float = 0
    typed_count: float = 0
    typed_share: float = 0
    name_recency: float = UNKNOWN
    """Nearness in date of this answer to this name: 1 on the same day, falling towards 0."""
    entity_count: float = 0
    entity_type_share: float = UNKNOWN
    similar_forward: float = 0
    similar_backward: float = 0
    similar_vote: float = 0
    rejections: float = 0


class Spelling(NamedTuple):
    levenshtein: float = UNKNOWN
    jaccard: float = UNKNOWN
    spelling: float = UNKNOWN
    forward: float = UNKNOWN
    backward: float = UNKNOWN
    label_forward: float = UNKNOWN
    first_word: float = UNKNOWN
    last_word: float = UNKNOWN


class Precedent(NamedTuple):
    """Likeness to the occasions on which this answer was given."""

    date_vote: float = UNKNOWN
    order_vote: float = UNKNOWN
    """Files that are numbered close together tend to speak of the same things."""
    entity_recency: float = UNKNOWN
    entity_order: float = UNKNOWN
    same_words_beside: float = UNKNOWN
    same_passage: float = UNKNOWN
    same_company: float = UNKNOWN
    entity_words_beside: float = UNKNOWN
    entity_passage: float = UNKNOWN
    entity_company: float = UNKNOWN
    beside_share: float = 0
    """How often it stood next to the entity that it stands next to here."""
    together: float = 0
    """How often the neighbouring entities' documents hold it too."""


class Nearby(NamedTuple):
    """The rest of the document."""

    decided_same_name: float = 0
    decided_here: float = 0
    resolved_here: float = 0
    """The highest probability that another name in the document is this entity."""
    resolved_fuller: float = 0
    """The same, weighed by how far that other name contains this one."""
    resolved_in_title: float = 0
    longer_match: float = UNKNOWN
    """How well it matches the mention together with the words that follow."""
    mentions_back: float = UNKNOWN
    latest_of_type: float = 0
    correspondent: float = 0
    author_beside: float = 0
    name_in_passage: float = UNKNOWN
    name_in_document: float = UNKNOWN
    name_in_title: float = UNKNOWN
    description_in_passage: float = UNKNOWN
    years_from_neighbours: float = UNKNOWN


class Milieu(NamedTuple):
    """Likeness to the entities that the other documents speak of."""

    recurrence: float
    """The other documents of the batch that hold this name."""
    resolved_elsewhere: float = 0
    author_known: float = UNKNOWN
    """Its description, or its list of authors, names a person whom the texts name."""
    commonest_trait: float = UNKNOWN
    mean_trait: float = UNKNOWN
    contemporaries: float = UNKNOWN


class Vectors(NamedTuple):
    """From the encoder. Distances run from 0 for the nearest hit to 1 for the last."""

    distance: float
    nearness: float
    """The distance turned into a likeness, so that it can have a margin."""
    description_cosine: float
    milieu_cosine: float
    """The likeness of its description to those of the project's most similar entities."""
    distance_min: float
    distance_max: float
    distance_mean: float
    distance_median: float
    first_hit_lead: float


class Layout:
    """The columns of one pass. A margin is a feature's lead over the best rival option."""

    def __init__(self, blocks: list[type], margins: str) -> None:
        plain = [name for block in blocks for name in block._fields]  # type: ignore[attr-defined]
        self._compared = [plain.index(name) for name in margins.split()]
        self.names = (*plain, *(f"{name}_margin" for name in margins.split()))
        self.directions = [_direction(name) for name in self.names]

    def complete(self, rows: np.ndarray, sizes: np.ndarray) -> Choices:
        plain = Choices(rows, sizes)
        margins = [plain.margins(rows[:, column]) for column in self._compared]
        return Choices(np.column_stack([rows, *margins]), sizes)


# These may only ever speak for a candidate, whatever a project's few examples suggest. Holding
# more features to a direction cost accuracy in cross-validation.
_RAISING = """name_count name_share typed_count typed_share decided_same_name correspondent
    link_share in_office resolved_fuller resolved_elsewhere commonest_trait mean_trait
    contemporaries author_beside name_in_passage nearness author_known order_vote date_vote"""
_LOWERING = "rejections"


def _direction(name: str) -> int:
    name = name.removesuffix("_margin")
    return (name in _RAISING.split()) - (name in _LOWERING.split())


_FIRST_BLOCKS: list[type] = [Wording, Found, Standing, Fit, History]
_FIRST_MARGINS = (
    "match exact trigram words popularity name_share typed_share name_recency entity_count "
    "similar_vote"
)
FIRST = Layout(_FIRST_BLOCKS, _FIRST_MARGINS)
SECOND = Layout(
    [*_FIRST_BLOCKS, Spelling, Precedent, Nearby, Milieu, Vectors],
    f"{_FIRST_MARGINS} spelling forward entity_recency same_words_beside same_passage "
    "same_company decided_same_name resolved_fuller mean_trait nearness description_cosine "
    "milieu_cosine newness resolved_here author_beside contemporaries beside_share "
    "order_vote entity_order author_known commonest_trait",
)
OPTION = SECOND.names.index("option")
