"""Entities from a Wikidata JSON dump, in one pass and bounded memory.

An item may come before its classes, so items and "subclass of" links wait in a scratch file, and
types are worked out when the dump has ended.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, cast

import msgspec

from linking.errors import DelicateError
from linking.kb.tables import AMONG, listed, pack, unpack
from linking.progress import Progress, silent
from linking.records import Entity, is_qid
from linking.streams import BYTE_ORDER_MARK, bare_record, batches, head, truncated
from linking.tables import Warn, ignore
from linking.wikidata import items
from linking.wikidata.classes import Classes, parents_of
from linking.wikidata.scratch import Scratch, open_scratch
from linking.wikidata.statements import part

MALFORMED = (ValueError, TypeError, KeyError, AttributeError, RecursionError)

_SCHEMA = """
CREATE TABLE items (data BLOB, classes TEXT, article TEXT);
CREATE TABLE classes (id TEXT PRIMARY KEY, parents TEXT) WITHOUT ROWID"""


def _only(**fields: Any) -> Any:
    """A msgspec type for a JSON object of which only these keys are decoded."""
    return cast(Any, TypedDict)("Part", fields, total=False) | list


class _Parser:
    """Decodes only the fields that we use: most of an item is references and other languages."""

    def __init__(self, language: str, site: str | None) -> None:
        self._language, self._site = language, site
        self._own_site = items.wikipedia_of(language)
        self._mark = f'"{site}"'.encode() if site else b""
        terms = _only(**dict.fromkeys(items.languages_for(language), Any))
        snak = _only(datavalue=Any)
        statement = _only(rank=str, mainsnak=snak)
        dates = _only(**{items.START: list[snak], items.END: list[snak]})  # type: ignore[valid-type]
        office = _only(rank=str, mainsnak=snak, qualifiers=dates)
        claims = dict.fromkeys((*items.READ, "P279"), list[statement])  # type: ignore[valid-type]
        claims[items.POSITION_HELD] = list[office]  # type: ignore[valid-type]
        shape = _only(
            id=str,
            labels=terms,
            aliases=terms,
            descriptions=terms,
            claims=_only(**claims),
            sitelinks=dict[str, msgspec.Raw] | list,
        )
        self._decode = msgspec.json.Decoder(shape).decode
        self._decode_labels = msgspec.json.Decoder(_only(labels=Any)).decode

    def store(self, line: bytes, scratch: Scratch) -> None:
        if line.rfind(self._mark) < 0 and b'"P279"' not in line:
            return
        if not (record := bare_record(line)):
            return
        item = self._decode(record)
        if parents := parents_of(item):
            row = (item["id"], " ".join(parents))
            scratch.tables.execute("INSERT OR REPLACE INTO classes VALUES (?, ?)", row)
        sitelinks = item.get("sitelinks") or {}
        if self._site and self._site not in sitelinks:
            return
        classes = items.classes_of(item)
        if items.WIKI_PAGES.intersection(classes):
            return
        for site in {self._site, self._own_site} & sitelinks.keys():
            sitelinks[site] = msgspec.json.decode(sitelinks[site])
        if not part(item, "labels") and is_qid(item.get("id", "")):
            item["labels"] = self._decode_labels(record).get("labels")  # In any other language.
        if entity := items.parse_untyped(item, self._language):
            article = items.article_of(item, self._site or self._own_site)
            sql = "INSERT INTO items VALUES (?, ?, ?)"
            scratch.tables.execute(sql, (pack(entity), " ".join(classes), article))


def read_dump(
    path: Path,
    work: Path,
    language: str,
    site: str | None,
    warn: Warn = ignore,
    progress: Progress = silent,
) -> Iterator[tuple[Entity, str]]:
    """The items that have an article on `site` (all, for None), each with its article's title.

    What has been read stays in the folder `work`, and a second call goes on from there.
    """
    with open_scratch(work, path, f"{language} {site}", _SCHEMA) as scratch:
        if not scratch.finished:
            _scan(path, scratch, _Parser(language, site), warn, progress)
        total = scratch.tables.execute("SELECT max(rowid) FROM items").fetchone()[0]
        if not total:
            lack = f"with an article on {site}. Use --all-items to keep all" if site else "to keep"
            raise DelicateError(f"{path} has no item {lack}.")

        def parents(ids: list[str]) -> dict[str, list[str]]:
            rows = scratch.tables.execute(f"SELECT * FROM classes WHERE id {AMONG}", [listed(ids)])
            return {id: found.split() for id, found in rows}

        classes = Classes(parents)
        for done, row in enumerate(scratch.tables.execute("SELECT * FROM items"), 1):
            data, instance_of, article = row
            yield replace(unpack(data), types=classes.types(instance_of.split())), article
            if done % 5000 == 0 or done == total:
                progress("Typing items", done, total)


def _scan(path: Path, scratch: Scratch, parser: _Parser, warn: Warn, progress: Progress) -> None:
    for batch in batches(path, b"\n", scratch.offset, progress):
        if batch.last:
            _check_end(path, batch.records[-1])
        for number, line in enumerate(batch.records, scratch.records + 1):
            try:
                parser.store(line, scratch)
            except MALFORMED as error:
                warn(f"{path}, line {number}: not a Wikidata item ({error}). Skipped.")
        scratch.advance(batch)


def _check_end(path: Path, line: bytes) -> None:
    """Refuse a truncated dump: an unclosed array, or an incomplete last item."""
    is_array = head(path, 100).removeprefix(BYTE_ORDER_MARK).lstrip().startswith(b"[")
    if is_array and not line.endswith(b"]"):
        raise truncated(path, "it ends without the closing ]")
    try:
        msgspec.json.decode(bare_record(line) or b"{}", type=msgspec.Raw)
    except MALFORMED as error:
        raise truncated(path, "it ends in the middle of an item") from error
