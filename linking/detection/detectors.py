"""Loading a detector, and merging its proposals with the names that a project has tagged."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from linking.detection.evidence import Resources
from linking.detection.names import NameCounts, known_name_matcher
from linking.detection.register import register_index
from linking.detection.setting import parse_setting
from linking.detection.tagger import Tagger
from linking.detection.tokens import Tokens, without_overlaps
from linking.kb import KnowledgeBase
from linking.progress import Progress, silent
from linking.records import Document, Entity, Mention

LEAST_CONFIDENCE = 0.35
"""F1 peaks near 0.4, and an editor's effort is least near 0.25: a missed name costs more."""
BATCH_CHARACTERS = 500_000


class Detector(Protocol):
    @property
    def names(self) -> NameCounts:
        """The names seen in training. Other known names are found by exact match."""

    @property
    def containers(self) -> tuple[str, ...]:
        """The types of unlinked mentions within which it may propose names."""

    def propose(self, tokens: Tokens, resources: Resources) -> list[list[Mention]]:
        """For each document, its possible names, the likeliest first. They may overlap."""


def load_detector(setting: str = "", tagger_file: Path | None = None) -> Detector:
    """The detector that a project's setting names, or else its own tagger or the shipped one."""
    if (choice := parse_setting(setting)) is None:
        return Tagger.load(tagger_file) if tagger_file else Tagger.shipped()
    from linking.detection import pretrained

    return pretrained.load(choice)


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


def chosen(document: Document, proposed: Iterable[Mention]) -> list[Mention]:
    """The likely ones that overlap neither a likelier one nor a mention of the document."""
    return without_overlaps(document, (m for m in proposed if m.confidence >= LEAST_CONFIDENCE))


def _fits(name: Mention, outer: Mention) -> bool:
    """It lies outside the other, or is a part of it."""
    inside = outer.start <= name.start and name.end <= outer.end
    shorter = name.end - name.start < outer.end - outer.start
    return (inside and shorter) or name.end <= outer.start or outer.end <= name.start


def _merged(
    containers: Sequence[str], document: Document, proposed: list[Mention], known: list[Mention]
) -> tuple[Mention, ...]:
    """The longer span wins; on the same span, the type that editors gave wins."""
    holding = [m for m in document.mentions if m.type in containers and not m.answer]
    if holding:
        document = replace(document, mentions=tuple(set(document.mentions) - set(holding)))
        proposed, known = (
            [m for m in found if all(_fits(m, outer) for outer in holding)]
            for found in (proposed, known)
        )
    confidence = {(m.start, m.end): m.confidence for m in proposed}
    known = [replace(m, confidence=confidence.get((m.start, m.end), m.confidence)) for m in known]
    longest = sorted([*known, *chosen(document, proposed)], key=lambda m: m.start - m.end)
    return tuple(sorted(without_overlaps(document, longest), key=lambda m: m.start))


def detect(
    detector: Detector,
    documents: Sequence[Document],
    known: Mapping[str, str] | None = None,
    kb: KnowledgeBase | None = None,
    progress: Progress = silent,
    register: Sequence[Entity] = (),
) -> list[tuple[Mention, ...]]:
    """For each document, the names that overlap none of its mentions.

    `known` gives the type of each name, as written, that people have tagged in the project.
    """
    found: list[tuple[Mention, ...]] = []
    new_names = detector.names.uncounted(known or {})
    match_known = known_name_matcher(new_names)
    merged = partial(_merged, detector.containers)
    resources = Resources(kb, register_index(tuple(register)), new_names)
    for batch in _batches(documents):
        progress("Finding names", len(found), len(documents))
        tokens = Tokens(batch)
        found += map(merged, batch, detector.propose(tokens, resources), match_known(tokens))
    progress("Finding names", len(found), len(documents))
    return found
