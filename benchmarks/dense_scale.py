"""Dense search among 1.5 million vectors: those of DELICATE_KB, padded with synthetic ones."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import faiss
import numpy as np

from annotations.formats.tables.eneide import read_corpus
from benchmarks.common import DATA, peak_megabytes, seconds, start_django
from benchmarks.support.padded_kb import padded_kb
from linking.candidates.memory import Memory
from linking.dense.retriever import DenseRetriever
from linking.dense.store import VectorStore
from linking.kb import KnowledgeBase
from linking.linker import Linker
from linking.ranking.model import Model
from linking.training.examples import undecided

ENTITIES = 1_500_000
QUERIES = 400
K = 50
CHUNK = 50_000


def synthetic(real: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Blends of two real vectors, as a new name shares words with old ones."""
    first, second = real[random.integers(len(real), size=(2, count))]
    blend = first + random.uniform(0.5, 1, (count, 1)).astype(np.float32) * second
    return blend / np.linalg.norm(blend, axis=1, keepdims=True)


def fill(source: Path, folder: Path, size: int, queries: np.ndarray) -> tuple[np.ndarray, float]:
    """Store and index the vectors. Returns exact search's answers and the time to index."""
    table = VectorStore(source, queries.shape[1]).table
    real = np.vstack([vectors for _, vectors in table.chunks(0, table.last_serial())])
    store, random = VectorStore(folder, queries.shape[1]), np.random.default_rng(0)
    exact = faiss.ResultHeap(len(queries), K, keep_max=True)
    for start in range(0, size, CHUNK):
        some = real[start : start + CHUNK]
        vectors = np.vstack([some, synthetic(real, CHUNK - len(some), random)])
        digests = random.integers(2**62, size=CHUNK).tolist()
        store.table.put(range(start + 1, start + CHUNK + 1), digests, vectors)
        scores, rows = faiss.knn(queries, vectors, K, faiss.METRIC_INNER_PRODUCT)
        exact.add_result(scores, rows + start + 1)
    exact.finalize()
    return exact.I, seconds(store.reindex)


def run(scale: int) -> dict[str, float | str]:
    dense = DenseRetriever(Path(os.environ.get("DELICATE_KB") or os.environ["DELICATE_HOME"]))
    if not dense.store.complete():
        raise SystemExit("Set DELICATE_KB to the full knowledge base, with its vectors.")
    documents = [
        document
        for folder in (DATA / "eneide" / "DZ", DATA / "eneide" / "AMD")
        for document in read_corpus(folder / "paragraphs_dev.csv", folder / "annotations_dev.csv")
    ]
    queries = np.random.default_rng(0).permutation(np.unique(dense.names(documents), axis=0))
    queries, size = queries[:QUERIES], ENTITIES * scale
    folder = Path(os.environ["DELICATE_HOME"]) / "padded"
    # Elsewhere, so that this process's memory is that of a worker which only searches.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        exact, indexing = pool.submit(fill, dense.store.folder, folder, size, queries).result()
        names = pool.submit(padded_kb, size).result()

    opening = seconds(lambda: VectorStore(folder, queries.shape[1]).search(queries[:1], K))
    store, found = VectorStore(folder, queries.shape[1]), []
    searching = seconds(lambda: found.extend(store.search(queries, K)))
    kept = [len(hits.keys() & set(right)) / K for hits, right in zip(found, exact, strict=True)]
    searching_peak, real = peak_megabytes(), dense.store.table.last_serial()
    dense.store = store
    start_django()
    linker = Linker(KnowledgeBase(names), dense)
    unlinked = [undecided(document) for document in documents]
    linking = seconds(lambda: linker.suggest(unlinked, Memory(documents), Model.base()))
    return {
        "vectors": size,
        "of which synthetic": max(0, size - real),
        "indexing, s": indexing,
        "opening and a first search, s": opening,
        "search, ms a mention": 1000 * searching / len(queries),
        "exact top 50 kept, %": 100 * float(np.mean(kept)),
        "peak memory with the encoder, MB": searching_peak,
        "linking among as many names, mentions/s": sum(len(d.mentions) for d in unlinked) / linking,
        "peak memory with linking, as in a worker, MB": peak_megabytes(),
    }
