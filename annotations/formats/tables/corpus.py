"""A corpus in the manner of ENEIDE: three splits with one spread of dates, and their counts."""

import hashlib
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from annotations.formats.core.dates import date_key
from annotations.formats.tables import eneide
from linking.records import NIL, TYPES, Document, is_qid
from linking.tables import write_table

TRAIN_SHARE = 0.7
"""Development and test share the rest equally."""
DEVIATIONS = 2
STATISTICS = ("split", "documents", "annotations", *TYPES, NIL, "identifiers", "overlap_percent")


def files(
    documents: Iterable[Document], length_filter: bool = False
) -> Iterator[tuple[str, bytes]]:
    """Only answered names count, and only documents that have one."""
    kept = [answered for document in documents if (answered := _answered(document)).mentions]
    splits = split(of_usual_length(kept) if length_filter else kept)
    for name, members in splits.items():
        yield f"paragraphs_{name}.csv", eneide.write_paragraphs(members)
        rows = eneide.annotations_of(members)
        yield f"annotations_{name}.csv", eneide.write_annotations(rows, states=False)
    yield "statistics.csv", write_table(STATISTICS, count(splits))


def _answered(document: Document) -> Document:
    """To the outside world, an entry of the project's own register is NIL."""
    mentions = (m for m in document.mentions if m.answer)
    outside = (m if is_qid(m.answer or "") else replace(m, answer=NIL) for m in mentions)
    return replace(document, mentions=tuple(outside))


def of_usual_length(documents: Sequence[Document]) -> list[Document]:
    """Those whose number of words is within two standard deviations of the mean."""
    lengths = [len(document.text.split()) for document in documents]
    if not lengths:
        return []
    mean, limit = statistics.fmean(lengths), DEVIATIONS * statistics.pstdev(lengths)
    return [d for d, words in zip(documents, lengths, strict=True) if abs(words - mean) <= limit]


def split(documents: Sequence[Document]) -> dict[str, list[Document]]:
    """Deal the documents out in order of date, each to the split that is furthest behind."""
    train = round(TRAIN_SHARE * len(documents))
    dev = (len(documents) - train) // 2
    sizes = {"train": train, "dev": dev, "test": len(documents) - train - dev}
    splits: dict[str, list[Document]] = {name: [] for name in sizes}
    for document in sorted(documents, key=_by_date):
        behind = min(filter(sizes.get, sizes), key=lambda n: (len(splits[n]) + 0.5) / sizes[n])
        splits[behind].append(document)
    return splits


def _by_date(document: Document) -> tuple[bool, tuple[int, int, int], bytes]:
    """Documents of one date are shuffled, the same way each time."""
    shuffled = hashlib.sha256(document.id.encode()).digest()
    return not document.date, date_key(document.date or "0001"), shuffled


def count(splits: Mapping[str, Sequence[Document]]) -> Iterator[tuple[object, ...]]:
    """A row for each split. Overlap is the share of test names whose item another split has."""
    mentions = {name: [m for d in members for m in d.mentions] for name, members in splits.items()}
    items = {
        name: {m.answer for m in ms if is_qid(m.answer or "")} for name, ms in mentions.items()
    }
    for name, names in mentions.items():
        types = Counter(mention.type for mention in names)
        overlap = None
        if name == "test" and names:
            seen = items["train"] | items["dev"]
            overlap = round(100 * sum(m.answer in seen for m in names) / len(names), 2)
        nil = sum(mention.answer not in items[name] for mention in names)
        figures = len(splits[name]), len(names), *(types[type] for type in TYPES), nil
        yield name, *figures, len(items[name]), overlap
