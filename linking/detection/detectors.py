"""Loading a detector, and merging its proposals with the names that a project has tagged."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from linking.detection.names import NameCounts, known_name_matcher
from linking.detection.setting import parse_setting
from linking.detection.tagger import Tagger
from linking.detection.tokens import Tokens, without_overlaps
from linking.kb import KnowledgeBase
from linking.progress import Progress, silent
from linking.records import Document, Mention

BATCH_CHARACTERS = 500_000


class Detector(Protocol):
    @property
    def names(self) -> NameCounts:
        """The names seen in training. Other known names are found by exact match."""

    def propose(self, tokens: Tokens, kb: KnowledgeBase | None) -> list[list[Mention]]:
        """For each document, its likely names, the likeliest first. They may overlap."""


def load_detector(setting: str = "", tagger_file: Path | None = None) -> Detector:
    """The detector that a project's setting names, or else its own tagger or the shipped one."""
    if (choice := parse_setting(setting)) is None:
        return Tagger.load(tagger_file) if tagger_file else Tagger.shipped()
    from linking.detection import pretrained

    return pretrained.load(*choice)


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += len(document.text)
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def detect(
    detector: Detector,
    documents: Sequence[Document],
    known: Mapping[str, str] | None = None,
    kb: KnowledgeBase | None = None,
    progress: Progress = silent,
) -> list[tuple[Mention, ...]]:
    """For each document, the names that overlap none of its mentions.

    `known` gives the type of each name, as written, that people have tagged in the project.
    """
    found: list[tuple[Mention, ...]] = []
    match_known = known_name_matcher(known or {}, detector.names)
    for batch in _batches(documents):
        progress("Finding names", len(found), len(documents))
        tokens = Tokens(batch)
        for document, proposed, listed in zip(
            batch, detector.propose(tokens, kb), match_known(tokens), strict=True
        ):
            kept = without_overlaps(document, proposed)
            # The longer span wins; on the same span, the type that editors gave wins.
            longest = sorted([*listed, *kept], key=lambda mention: mention.start - mention.end)
            found.append(tuple(sorted(without_overlaps(document, longest), key=lambda m: m.start)))
    progress("Finding names", len(found), len(documents))
    return found
