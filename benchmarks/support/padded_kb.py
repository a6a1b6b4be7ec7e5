"""The shared knowledge base, padded with synthetic entities to the size of the paper's."""

import getpass
import random
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from benchmarks.common import DATA
from linking.kb import KnowledgeBase, build
from linking.kb.lists import entities_of, json_records
from linking.kb.tables import FORMAT
from linking.progress import silent
from linking.records import Entity
from linking.tables import ignore

PAPER_SIZE = 1_500_000
FIRST_SYNTHETIC = 500_000_000
"""Far above any real QID."""


def real_entities() -> list[Entity]:
    records = json_records(DATA / "kb" / "entities.jsonl.gz", ignore, silent)
    return list(entities_of(records, lambda text: None, ignore))


def synthetic(real: list[Entity], count: int) -> Iterator[Entity]:
    """Real names with one word swapped, so that common words grow more common, as in Wikidata.

    Four times in ten the new word is spliced from two real ones, so that the vocabulary grows too.
    """
    chance = random.Random(0)
    words = [word for entity in real for word in entity.label.split()]

    def varied(name: str) -> str:
        word, parts = chance.choice(words), name.split()
        if chance.random() < 0.4:
            other = chance.choice(words)
            word = word[: len(word) // 2 + 1] + other[len(other) // 2 :]
        parts[chance.randrange(len(parts))] = word
        return " ".join(parts)

    for number in range(FIRST_SYNTHETIC, FIRST_SYNTHETIC + count):
        model = chance.choice(real)
        label, *aliases = map(varied, (model.label, *model.aliases))
        facts = (model.description, model.types, model.date, model.end_date)
        yield Entity(f"Q{number}", label, tuple(aliases), *facts, chance.randint(1, 30))


def padded_kb(size: int = PAPER_SIZE) -> Path:
    """Its folder. It takes a minute or two to build, so it is kept in the temporary folder."""
    folder = Path(tempfile.gettempdir()) / f"delicate-{getpass.getuser()}-kb-{FORMAT}-{size}"
    if KnowledgeBase(folder).state().base != size:
        real = real_entities()[:size]
        entities = chain(real, synthetic(real, size - len(real)))
        build(folder, entities, sources=["entities.jsonl.gz", "synthetic"], replace=True)
    return folder
