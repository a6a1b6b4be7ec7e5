"""The shared corpora with their answers, and tables of them with the answers left out."""

import zipfile
from dataclasses import replace
from pathlib import Path

from annotations.formats import documents as formats
from annotations.formats.tables import eneide
from benchmarks.common import DATA
from linking.records import Document, Mention
from linking.tables import read_table


def moro() -> list[Document]:
    table = read_table(DATA / "editions" / "moro-dates.csv", required=("doc_id",))
    metadata = {row["doc_id"]: (row["title"], row["publication_date"]) for row in table}
    corpus = []
    with zipfile.ZipFile(DATA / "editions" / "moro-edition.zip") as edition:
        for path in sorted(name for name in edition.namelist() if name.endswith(".html")):
            page = formats.read(edition.read(path), path)
            links = page.links()
            mentions = []
            for name in page.names:
                pointers = sorted(links[name.start, name.end], key=lambda p: p.scheme != "wikidata")
                answer = pointers[0].value if pointers else None
                mentions.append(Mention(name.start, name.end, name.type, answer))
            title, date = metadata.get(path, (page.title, page.date))
            corpus.append(Document(path, page.text, tuple(mentions), date or None, title=title))
    return corpus


def of_eneide(name: str, *splits: str) -> list[Document]:
    folder = DATA / "eneide" / name
    return [
        document
        for split in splits
        for document in eneide.read_corpus(
            folder / f"paragraphs_{split}.csv", folder / f"annotations_{split}.csv"
        )
    ]


def write_unlinked(corpus: list[Document], folder: Path) -> tuple[Path, Path]:
    """The texts, and the names that have an answer, without it."""
    hidden = [
        replace(d, mentions=tuple(replace(m, answer=None) for m in d.mentions if m.answer))
        for d in corpus
    ]
    texts, names = folder / "paragraphs.csv", folder / "annotations.csv"
    texts.write_bytes(eneide.write_paragraphs(hidden))
    names.write_bytes(eneide.write_annotations(eneide.annotations_of(hidden), states=False))
    return texts, names
