"""Opening, searching and matching 1.5 million entities, of which 1.2 million are synthetic."""

import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.common import DATA, seconds
from benchmarks.support.padded_kb import PAPER_SIZE, padded_kb
from linking.kb import KnowledgeBase
from linking.tables import read_table


def resident_megabytes() -> tuple[float, float]:
    """The process's own memory, and the mapped files that all processes share."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    own, mapped = (int(status[kind].split()[0]) / 1024 for kind in ("RssAnon", "RssFile"))
    return own, mapped


def training_names() -> list[tuple[str, str, str]]:
    tables = (read_table(path, ["surface"]) for path in DATA.glob("eneide/*/annotations_train.csv"))
    return sorted({(r["surface"], r["type"], r["identifier"]) for table in tables for r in table})


def measure(folder: Path) -> dict[str, float | str]:
    started = time.perf_counter()
    kb = KnowledgeBase(folder)
    kb.search("Giacomo Leopardi")
    opened = time.perf_counter() - started

    answers = training_names()
    names = sorted({(surface, type) for surface, type, _ in answers})
    typed = [(name[:n], type) for name, type in names[::12] for n in range(1, len(name) + 1)]
    times = [seconds(lambda query=query: kb.search(query[0], type=query[1])) for query in typed]
    own, mapped = resident_megabytes()

    started = time.perf_counter()
    found = dict(zip(names, kb.match(names, 50), strict=True))
    matching = time.perf_counter() - started
    ids = list({match.id for matches in found.values() for match in matches})
    reading = seconds(lambda: [kb.get(ids[n : n + 50]) for n in range(0, len(ids), 50)])
    known = kb.get(id for *_, id in answers)
    hits = [id in {m.id for m in found[name, type]} for name, type, id in answers if id in known]
    return {
        "entities, most of them synthetic": kb.state().entities,
        "open and first search, s": opened,
        "search at each keystroke, median, ms": 1000 * statistics.median(times),
        "search at each keystroke, p95, ms": 1000 * statistics.quantiles(times, n=20)[-1],
        f"own memory after {len(typed)} searches, MB": own,
        "mapped files resident by then, shared between processes, MB": mapped,
        "matching, ms per distinct name": 1000 * matching / len(names),
        "recall at 50 of distinct names in ENEIDE train, %": 100 * statistics.mean(hits),
        "entities read by id, per s": len(ids) / reading,
    }


def run(scale: int) -> dict[str, float | str]:
    folder = padded_kb(PAPER_SIZE * scale)
    # A new interpreter, so that the memory of a build is not counted.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(measure, folder).result()
