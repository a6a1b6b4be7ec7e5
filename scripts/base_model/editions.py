"""The many projects that one running edition could have been."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from linking.candidates.memory import Memory
from linking.candidates.names import name_of
from linking.folds import fold_of
from linking.linker import Key
from linking.records import TYPES, Document, Entity
from linking.training.examples import Judgement, already_decided, undecided, withheld
from scripts.base_model.simulation import Episode, Source

_PROJECTS = (
    # The share of letters that are tagged, the share of the other entries that the register
    # holds, and about how many mentions are asked for.
    (1, 1, 4000),
    (0.3, 1, 1200),
    (0.3, 0.5, 700),
    (0.3, 0, 700),
    (0.06, 1, 1200),
    (0.06, 0, 500),
    (0.01, 1, 600),
    (0.01, 0, 400),
    (0, 1, 1000),
)


def edition_episodes(
    register: Sequence[Entity], letters: Sequence[Document], sources: Sequence[Source]
) -> Iterator[Episode]:
    chance = random.Random(0)
    repeats = Counter((name_of(d.surface(m)), m.answer) for d in letters for m in d.mentions)
    for number, (tagged, stocked, wanted) in enumerate(_PROJECTS):
        # The first is the edition as it is. The others lack one thing or another.
        bare, anonymous, unsure = (number > 0 and chance.random() < p for p in (0.3, 0.2, 0.4))
        shuffled = [
            _poorer(letter, anonymous, unsure, chance)
            for letter in chance.sample(letters, len(letters))
        ]
        decided = shuffled[: round(tagged * len(letters))]
        entries = [
            replace(e, qid="", description="", relations=()) if bare else e for e in register
        ]
        memory = Memory(decided, entries)
        absent = {
            e.id
            for e in entries
            if e.id not in memory.surfaces and (not e.listed or chance.random() >= stocked)
        }
        memory.withheld = withheld(memory, decided, share=0)
        documents, truth = _asked(shuffled[::-1], wanted, memory, absent, repeats, chance)
        memory.register.remove(absent)
        source = sources[number % len(sources)]
        linker = source.linker(vectors=not number or chance.random() < 0.7)
        stage = f"edition, {tagged:.0%} tagged, {stocked:.0%} listed"
        yield Episode(stage, linker, documents, memory, truth, {e.id: e for e in entries})


def _asked(
    letters: Sequence[Document],
    wanted: int,
    memory: Memory,
    absent: set[str],
    repeats: Counter,
    chance: random.Random,
) -> tuple[list[Document], dict[Key, Judgement]]:
    """Enough of the letters, as they would be before or during review, and their answers."""
    documents, truth = [], {}
    for letter in letters:
        shown = already_decided(letter, chance)
        lacking = memory.withheld.get(letter.id, set()) | absent
        shown = [at for at in shown if letter.mentions[at].answer not in lacking]
        documents.append(undecided(letter, shown))
        for at, m in enumerate(letter.mentions):
            # The commonest names teach little and would drown the rest.
            often = repeats[name_of(letter.surface(m)), m.answer]
            if m.answer and at not in shown and chance.random() ** 2 < 5 / often:
                truth[letter.id, at] = Judgement(m.answer, 1.0, fold_of(letter))
        if len(truth) >= wanted:
            break
    return documents, truth


def _poorer(letter: Document, anonymous: bool, unsure: bool, chance: random.Random) -> Document:
    """Without its correspondents, or with some wrong types, as a detector would give them."""
    if anonymous:
        letter = replace(letter, correspondents=(), senders=(), places=())
    mentions = (
        replace(m, type=chance.choice(TYPES)) if unsure and chance.random() < 0.06 else m
        for m in letter.mentions
    )
    return replace(letter, mentions=tuple(mentions))
