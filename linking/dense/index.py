"""FAISS indexes. An index answers with QID numbers and dot products, best first."""

import math
import sys
from collections.abc import Iterable
from pathlib import Path

import faiss
import numpy as np

from linking.dense.state import replacing
from linking.errors import DelicateError

EXACT_UP_TO = 20_000
SAMPLE_PER_LIST = 40
PROBED_SHARE = 0.12

if sys.platform == "darwin":
    # There, torch and FAISS each bring their own OpenMP, and two thread pools crash a process.
    faiss.omp_set_num_threads(1)


def list_count(size: int) -> int:
    return 0 if size <= EXACT_UP_TO else round(2 * math.sqrt(size))


def build_index(
    size: int, sample: np.ndarray, chunks: Iterable[tuple[np.ndarray, np.ndarray]]
) -> faiss.Index:
    """Index `size` vectors, which come in chunks with their ids, at one byte a dimension.

    The sample places the inverted lists, and holds SAMPLE_PER_LIST vectors for each.
    """
    lists = list_count(size)
    layout = f"IVF{lists},SQ8" if lists else "IDMap,Flat"
    index = faiss.index_factory(sample.shape[1], layout, faiss.METRIC_INNER_PRODUCT)
    if lists:
        index.cp.min_points_per_centroid = 1
        index.nprobe = math.ceil(PROBED_SHARE * lists)
        index.train(sample)
    for ids, vectors in chunks:
        index.add_with_ids(vectors, ids)
    return index


def write_index(index: faiss.Index, path: Path) -> None:
    with replacing(path) as draft:
        try:
            faiss.write_index(index, str(draft))
        except RuntimeError as error:
            raise DelicateError(f"{path} could not be written. Is the disk full?") from error


def map_index(path: Path) -> faiss.Index:
    """Open an index without reading it, so that processes share its pages."""
    try:
        return faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC | faiss.IO_FLAG_READ_ONLY)
    except RuntimeError as error:
        raise DelicateError(f"{path} is missing, damaged or not a FAISS index.") from error
