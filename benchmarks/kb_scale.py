"""Opening, searching and matching 1.5 million entities, of which 1.2 million are synthetic."""

import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.common import peak_megabytes, seconds
from benchmarks.support.name_recall import recall, training_names
from benchmarks.support.padded_kb import PAPER_SIZE, padded_kb
from linking.kb import KnowledgeBase


def measure(folder: Path) -> dict[str, float | str]:
    started = time.perf_counter()
    kb = KnowledgeBase(folder)
    kb.search("Giacomo Leopardi")
    opened = time.perf_counter() - started

    answers = training_names("DZ", "AMD")
    names = sorted({(surface, type) for surface, type, _ in answers})
    typed = [(name[:n], type) for name, type in names[::12] for n in range(1, len(name) + 1)]
    times = [seconds(lambda query=query: kb.search(query[0], type=query[1])) for query in typed]
    searching = peak_megabytes()

    started = time.perf_counter()
    found = kb.match(names, 50)
    matching = time.perf_counter() - started
    ids = list({match.id for matches in found for match in matches})
    reading = seconds(lambda: [kb.get(ids[n : n + 50]) for n in range(0, len(ids), 50)])
    return {
        "entities, most of them synthetic": kb.state().entities,
        "open and first search, s": opened,
        "search at each keystroke, median, ms": 1000 * statistics.median(times),
        "search at each keystroke, p95, ms": 1000 * statistics.quantiles(times, n=20)[-1],
        f"peak resident memory over {len(typed)} searches, MB": searching,
        "peak resident memory with matching, MB": peak_megabytes(),
        "matching, ms per distinct name": 1000 * matching / len(names),
        "recall at 50 of distinct names in ENEIDE train, %": recall(kb, answers, 50),
        "entities read by id, per s": len(ids) / reading,
    }


def run(scale: int) -> dict[str, float | str]:
    folder = padded_kb(PAPER_SIZE * scale)
    # A new interpreter, so that the memory of a build is not counted.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(measure, folder).result()
