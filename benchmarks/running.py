"""How well the names in an edition's new letters are found and linked, by default settings.

The register and the letters for learning are imported and the models retrained. The test letters
then come in once without pointers (link) and once without name tags (find, both). Only names that
have a pointer are scored. The figures "in the register" leave out pointers that reach no entry of
the register files, such as citations. It needs DELICATE_KB.

RUNNING chooses editions, as in RUNNING="humboldt schnitzler". With LEFT_OUT, a folder that the
two training scripts have filled, each edition is met by shipped models that have not seen it,
and only 20 of its letters are tagged.
"""

import os
import random
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.common import peak_megabytes, start_django
from benchmarks.support import running_editions as editions
from linking.evaluation.metrics import calibration_error

FEW_LETTERS = 20
MEANS = "link", "find", "both", "actions per name"
Place = tuple[str, int, int]
Gold = dict[Place, str | None]
"""Each tagged name's entry: "" if its pointer reaches none, and None if it has no pointer."""


def run(scale: int) -> dict[str, float | str]:
    start_django()
    from annotations.services.knowledge.base import knowledge_base

    if not knowledge_base().state().entities:
        return {"running": "not measured: set DELICATE_KB to a knowledge base"}
    results = {}
    for name in os.environ.get("RUNNING", "").split() or editions.NAMES:
        results[name] = measure(name, os.environ.get("LEFT_OUT", ""))
        print(name, {k: round(v, 3) for k, v in results[name].items()}, file=sys.stderr, flush=True)
    figures: dict[str, float | str] = {
        f"{name}, {figure}": value for name in results for figure, value in results[name].items()
    }
    for figure in next(iter(results.values())).keys() & set(MEANS):
        figures[f"mean {figure}"] = fmean(result[figure] for result in results.values())
    figures["worst calibration error"] = max(r["calibration error"] for r in results.values())
    return figures | {"peak MB": peak_megabytes()}


def measure(name: str, left_out: str) -> dict[str, float]:
    from annotations.services.suggestions import corpus, versions

    register, letters, tests = editions.files(name)
    if left_out:
        _ship(Path(left_out), name)
        letters = dict(random.Random(0).sample(sorted(letters.items()), FEW_LETTERS))
    project = editions.import_files(name, register | letters)
    started = time.process_time()
    _command("retrain", name)
    figures = {"retrain, CPU seconds": time.process_time() - started}
    if ranker := versions.active(project, versions.Kind.RANKER):
        figures["link, as the model page says"] = 100 * ranker.metrics["accuracy"]
    with _undone():
        gold = _gold(project, {path: editions.without_lists(data) for path, data in tests.items()})
    with _undone():
        linked = _suggested(name, {p: editions.without_pointers(data) for p, data in tests.items()})
    found = _suggested(name, {path: editions.without_tags(data) for path, data in tests.items()})
    listed = {entry.id for entry in corpus.register(project) if entry.listed}
    in_register = {place: key if key in listed else None for place, key in gold.items()}
    figures |= _scores(gold, linked, found)
    figures |= {f"{k}, in the register": v for k, v in _scores(in_register, linked, found).items()}
    return figures if left_out else figures | {"actions per name": _replay(project, found, gold)}


def _scores(gold: Gold, linked: dict[Place, Any], found: dict[Place, Any]) -> dict[str, float]:
    scored = {place: entry for place, entry in gold.items() if entry is not None}
    right = [place in linked and linked[place].suggested == key for place, key in scored.items()]
    chances = [linked[place].probability if place in linked else 0 for place in scored]
    proposed = {place for place in found if gold.get(place, "") is not None}
    hits, sizes = proposed & scored.keys(), len(proposed) + len(scored)
    return {
        "names": len(scored),
        "link": 100 * fmean(right),
        "calibration error": calibration_error(chances, right),
        "find": 200 * len(hits) / sizes,
        "both": 200 * sum(found[place].suggested == scored[place] for place in hits) / sizes,
    }


def _command(*arguments: str) -> None:
    from django.core.management import call_command

    call_command(*arguments, stdout=StringIO(), stderr=StringIO())


@contextmanager
def _undone() -> Iterator[None]:
    """Stands for a separate copy of the project."""
    from django.db import transaction

    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def _gold(project: Any, tests: dict[str, bytes]) -> Gold:
    from annotations.formats import documents
    from annotations.services.suggestions import corpus

    known = {entry.id for entry in corpus.register(project)}
    editions.import_files(project.name, tests)
    gold: Gold = {}
    for letter in editions.records(project, tests):
        names = documents.read(tests[letter.id], letter.id).names
        pointing = {(name.start, name.end) for name in names if name.pointers}
        for m in letter.mentions:
            lost = "" if m.answer or (m.start, m.end) in pointing else None
            gold[letter.id, m.start, m.end] = m.answer if m.answer in known else lost
    return gold


def _suggested(name: str, tests: dict[str, bytes]) -> dict[Place, Any]:
    project = editions.import_files(name, tests)
    _command("suggest", name)
    mentions = project.mentions.filter(document__path__in=tests).select_related("document")
    return {(m.document.path, m.start, m.end): m for m in mentions}


def _replay(project: Any, found: dict[Place, Any], gold: Gold) -> float:
    """A false name costs 1 and a missed one 3. The others are reviewed by group, as in `effort`."""
    from annotations.models import State
    from benchmarks.effort import replay

    wanted = {place: entry for place, entry in gold.items() if entry}
    kept = {found[place].pk: entry for place, entry in wanted.items() if place in found}
    false = [place for place in found if place not in gold]
    # Names that the editors left without an entry, here or in other letters, are not counted.
    project.mentions.filter(state=State.OPEN).exclude(pk__in=kept).update(vanished=True)
    figures = replay(project, kept, "groups", retrain=False)
    assert not figures["wrong at the end"]
    review = float(figures["actions per mention"]) * len(kept)
    return (review + len(false) + 3 * (len(wanted) - len(kept))) / len(wanted)


def _ship(folder: Path, name: str) -> None:
    from annotations.services.learning import engine
    from annotations.services.suggestions import versions
    from linking.dense import context
    from linking.detection import tagger
    from linking.ranking import model

    tagger.SHIPPED = folder / f"{name}.npz"
    model.BASE, context.SHIPPED = folder / f"ranker-{name}.npz", folder / f"context-{name}.npz"
    loaders = tagger.Tagger.shipped, model.Model.base, context.ContextEncoder.shipped
    for cached in (*loaders, versions._ranker, engine._linker):
        cached.cache_clear()
