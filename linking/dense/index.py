"""FAISS indexes. An index answers with QID numbers and dot products, best first."""

from collections.abc import Iterable
from pathlib import Path

import faiss
import numpy as np

from linking.errors import DelicateError
from linking.files import replacing

SAMPLE = 20_000
"""Fewer vectors than this are searched exactly."""
RESCORED = 6
"""Candidates for each result asked for."""


def build_index(sample: np.ndarray, chunks: Iterable[tuple[np.ndarray, np.ndarray]]) -> faiss.Index:
    """Index vectors that come in chunks with their ids, given a sample of up to SAMPLE of them.

    A search scans every vector at 2 bits a dimension, then rescores the best at 8 bits. Names do
    not cluster well: inverted lists that take as long miss a fifth of the nearest.
    """
    size, dimension = sample.shape
    layout = "Flat" if size < SAMPLE else f"PQ{dimension // 2}x4fs,Refine(SQ8)"
    inner = faiss.index_factory(dimension, layout, faiss.METRIC_INNER_PRODUCT)
    if size >= SAMPLE:
        inner.k_factor = RESCORED
        inner.train(sample)
    index = faiss.IndexIDMap(inner)
    for ids, vectors in chunks:
        index.add_with_ids(vectors, ids)
    return index


def write_index(index: faiss.Index, path: Path) -> None:
    """Python opens the file: on Windows, FAISS cannot open a path such as Niccolò."""
    with replacing(path) as draft, draft.open("wb") as file:
        faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))


def map_index(path: Path) -> faiss.Index:
    """Open an index without reading it, so that processes share its pages."""
    try:
        data = np.memmap(path, np.uint8, "r")
        index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(data), data.size))
    except (OSError, ValueError, RuntimeError) as error:
        raise DelicateError(f"{path} is missing, damaged or not a FAISS index.") from error
    index.referenced_objects = [data]
    return index
