"""Every kind of job, with its arguments. Names and arguments are stored, so keep them readable."""

from typing import Any, ClassVar

from msgspec import Struct

# Each queue has workers of its own, so that quick work never waits for slow work.
LIGHT, HEAVY, LONG = QUEUES = "light", "heavy", "long"

KINDS: dict[str, type["Kind"]] = {}


class Kind(Struct):
    """A subclass is a kind of job, and its fields are the job's arguments."""

    name: ClassVar[str]
    label: ClassVar[str]
    queue: ClassVar[str] = LIGHT
    """HEAVY keeps the models in memory. LONG is for a step that can take minutes."""
    needs_models: ClassVar[bool] = False
    routine: ClassVar[bool] = False
    """Nobody reads its result, so its row is kept for an hour only."""

    def __init_subclass__(cls) -> None:
        KINDS[cls.name] = cls


class Import(Kind):
    name, label = "import", "Importing"
    replace: bool = False


class Export(Kind):
    name, label, queue = "export", "Exporting", LONG
    format: str
    length_filter: bool = False


class ReleaseCheck(Kind):
    name, label, queue = "release_check", "Checking the release", LONG
    format: str


class Archive(Kind):
    name, label, queue = "archive", "Making the archive", LONG


class FetchNames(Kind):
    name, label, routine = "fetch_names", "Asking Wikidata about names", True


class Search(Kind):
    name, label, routine = "search", "Searching Wikidata", True
    query: str
    language: str
    page: int


class SearchAuthority(Kind):
    name, label, routine = "search_authority", "Searching an authority file", True
    authority: int
    query: str
    type: str


class ResolveIdentifiers(Kind):
    name, label, routine = "resolve_identifiers", "Looking up identifiers", True


class Refresh(Kind):
    name, label = "refresh", "Refreshing from Wikidata"


class AutoAccept(Kind):
    name, label = "auto_accept", "Accepting automatically"
    token: str
    note: str
    detected: bool
    threshold: float
    links: int


class Undo(Kind):
    name, label = "undo", "Undoing"
    chosen: dict[str, Any]
    state: dict[str, Any]


class Suggest(Kind):
    name, label, routine = "suggest", "Preparing suggestions", True


class IndexText(Kind):
    name, label, routine = "index_text", "Indexing the texts", True


class Detect(Kind):
    name, label, queue, needs_models = "detect", "Finding names", HEAVY, True


class Score(Kind):
    name, label, queue, needs_models, routine = "score", "Linking names", HEAVY, True, True
    shard: int


class ScoreRegister(Kind):
    name, label = "score_register", "Linking the register"
    queue, needs_models, routine = HEAVY, True, True


class Vectors(Kind):
    name, label, queue, needs_models = "vectors", "Building vectors", HEAVY, True


class Retrain(Kind):
    name, label, queue, needs_models = "retrain", "Retraining", LONG, True
    search: bool = False
