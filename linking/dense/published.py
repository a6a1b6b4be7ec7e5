"""Import the paper's published entities, index and bi-encoder."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import faiss
import numpy as np
from huggingface_hub import snapshot_download

from linking.dense.blink import blink_settings
from linking.dense.build import build_vectors
from linking.dense.index import map_index
from linking.dense.loading import load_encoder
from linking.dense.published_index import PublishedIndex
from linking.dense.state import remember_encoder, vector_folder
from linking.errors import DelicateError
from linking.kb import KnowledgeBase, build
from linking.progress import Progress, silent
from linking.records import TYPES, Entity, is_qid

TABLE = "KB/wikipedia_it.sqlite"
INDEX = "KB/faiss_hnsw_ita_index.pkl"
ENCODER = "blink_biencoder_base_wikipedia_ita"
FILES = (TABLE, INDEX, f"{ENCODER}/config.json", f"{ENCODER}/pytorch_model.bin")
"""All that is fetched. The published re-rankers are pickles, which are never loaded."""

LEAD_CHARACTERS = 500
_QUALIFIED = re.compile(r"(.+?)\s+\(([^()]+)\)")
_DATE = re.compile(r"\+?(-?)(\d{1,4})((?:-(?!00)\d\d){0,2})(?!\d)")


def _locate(source: str, kb_dir: Path) -> Path:
    folder = Path(source).expanduser()
    if not folder.is_dir():
        folder = kb_dir / "published"
        try:
            snapshot_download(source, local_dir=folder, allow_patterns=list(FILES))
        except Exception as error:  # The hub's and its HTTP client's errors share no base class.
            cause = str(error).strip().partition("\n")[0]
            raise DelicateError(
                f"{source} is not a folder, and it could not be downloaded. ({cause})"
            ) from error
    for name in FILES:
        if not (folder / name).is_file():
            raise DelicateError(f"{source} lacks {name}.")
    return folder.resolve()


def _rows(path: Path, columns: str) -> Iterator[tuple]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            yield from database.execute(f"SELECT {columns} FROM entities ORDER BY id")
    except sqlite3.DatabaseError as error:
        raise DelicateError(f"{path} is not the published table of entities: {error}.") from error


def _number(item: object) -> int:
    """The table holds a QID's bare number, and -1 for a page without an item. That gives 0."""
    text = str(item).removeprefix("Q").removesuffix(".0")
    return int(text) if is_qid(f"Q{text}") else 0


def _entities(path: Path) -> Iterator[Entity]:
    """A page without a QID cannot be linked to, and is left out."""
    for title, kind, item, about, date in _rows(
        path, "title, type_, wikidata_qid, descr, min_date"
    ):
        if not title or not (number := _number(item)):
            continue
        qualified = _QUALIFIED.fullmatch(title)
        day = _DATE.match(str(date))
        kind = "WORK" if kind == "MISC" else kind
        yield Entity(
            f"Q{number}",
            label=qualified[1] if qualified else title,
            description=qualified[2] if qualified else "",
            types=(kind,) if kind in TYPES else (),
            date=f"{day[1]}{day[2]:0>4}{day[3]}" if day else None,
            lead=(about or "")[:LEAD_CHARACTERS],
        )


def _index(folder: Path, dimension: int) -> PublishedIndex:
    index = map_index(folder / INDEX)
    if not isinstance(index, faiss.IndexHNSW) or index.d != dimension + 1 or not index.ntotal:
        raise DelicateError(f"{folder / INDEX} is not an HNSW index of this encoder's vectors.")
    numbers = np.zeros(index.ntotal, np.int64)
    for row, item in _rows(folder / TABLE, "id, wikidata_qid"):
        if not 0 <= row < len(numbers):
            raise DelicateError(f"{folder / TABLE} has an entity {row} that the index lacks.")
        numbers[row] = _number(item)
    return PublishedIndex(folder / INDEX, numbers)


def use_published_models(kb: KnowledgeBase, source: str, progress: Progress = silent) -> None:
    """Everything is checked before the knowledge base changes. A local folder is not copied."""
    folder = _locate(source, kb.path)
    name = str(folder / ENCODER)
    if not blink_settings(folder / ENCODER):
        raise DelicateError(f"{folder / ENCODER / 'config.json'} does not name a bert_model.")
    encoder = load_encoder(name)
    index = _index(folder, encoder.dimension)
    if not next(_entities(folder / TABLE), None):
        raise DelicateError(f"{folder / TABLE} has no entity with a title and a Wikidata item.")
    had_entities = kb.state().entities
    build(kb.path, _entities(folder / TABLE), sources=[source], language="it", progress=progress)
    index.register(vector_folder(kb.path, name, encoder.space, encoder.identity))
    remember_encoder(kb.path, name)
    # Entities from other sources need BERT-base, which can take hours: that is left to the worker.
    if not had_entities:
        build_vectors(kb, name, progress)
