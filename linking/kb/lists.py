"""Entities from lists that people keep: JSON Lines and CSV, one entity to a line."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import orjson

from linking.errors import DelicateError
from linking.progress import Progress
from linking.records import TYPES, Entity, Office, parse_qid
from linking.streams import bare_record, batches, head
from linking.tables import MAX_BYTES, Warn, read_table
from linking.text import fold

ReadDate = Callable[[str], str | None]
"""Turns a date in some other spelling into ISO 8601, or raises a DelicateError."""

Record = Mapping[str, Any]

_COLUMNS = {
    **dict.fromkeys(["qid", "wikidata", "wikidata_id", "wikidata_qid", "item"], "id"),
    **dict.fromkeys(["name", "itemlabel"], "label"),
    "alias": "aliases",
    "types": "type",
    "enddate": "end_date",
}
_TYPE_NAMES = {name: name for name in TYPES} | {
    "PERSON": "PER",
    "PLACE": "LOC",
    "LOCATION": "LOC",
    "ORGANISATION": "ORG",
    "ORGANIZATION": "ORG",
}
_ISO_DATE = re.compile(
    r"(?:-[0-9]{4,11}|[0-9]{4})(?:-(?:0[1-9]|1[0-2])(?:-(?:0[1-9]|[12][0-9]|3[01]))?)?"
)
_COUNT = re.compile(r"([0-9]{1,9})(?:[.,]0)?")


def json_records(path: Path, warn: Warn, progress: Progress) -> Iterator[tuple[str, Record]]:
    """Each object, with its place in the file."""
    records = (record for batch in batches(path, b"\n", 0, progress) for record in batch.records)
    lines = (line for record in records for line in record.splitlines() or [b""])
    for number, line in enumerate(lines, 1):
        if text := bare_record(line):
            try:
                record = orjson.loads(text)
            except orjson.JSONDecodeError as error:
                warn(f"{path}, line {number}: not JSON ({error.msg}). Skipped.")
                continue
            yield f"{path}, line {number}", record if isinstance(record, dict) else {}


def csv_records(path: Path, warn: Warn) -> Iterator[tuple[str, Record]]:
    # It may be compressed. One that is too large even so is refused unread.
    data = path if path.stat().st_size > MAX_BYTES else head(path, MAX_BYTES + 1)
    table = read_table(data, ("id", "label"), name=str(path), aliases=_COLUMNS, warn=warn)
    return ((row.where, row.cells) for row in table)


def entities_of(
    records: Iterator[tuple[str, Record]], read_date: ReadDate, warn: Warn
) -> Iterator[Entity]:
    """A record without a QID or a label is skipped. Any other bad field is left empty."""

    def date(value: Any) -> str | None:
        text = _text(value)
        return text if _ISO_DATE.fullmatch(text) else read_date(text)

    def offices(value: Any) -> tuple[Office, ...]:
        held = (office if isinstance(office, dict) else {"id": office} for office in _list(value))
        return tuple(
            Office(_qid(o.get("id")), date(o.get("start")), date(o.get("end"))) for o in held
        )

    readers: dict[str, Callable[[Any], Any]] = {
        "aliases": lambda value: tuple(dict.fromkeys(filter(None, map(_text, _list(value))))),
        "description": _text,
        "type": _types,
        "types": _types,
        "date": date,
        "end_date": date,
        "sitelinks": _count,
        "authors": lambda value: tuple(map(_qid, _list(value))),
        "offices": offices,
    }
    for where, record in records:
        try:
            id, label = _qid(record.get("id")), _text(record.get("label"))
            if not label:
                raise DelicateError(f"{id} has no label.")
        except DelicateError as error:
            warn(f"{where}: {error} Skipped.")
            continue
        fields = {}
        for name, value in record.items():
            if value is not None and value != "" and name in readers:
                try:
                    fields["types" if name == "type" else name] = readers[name](value)
                except DelicateError as error:
                    warn(f"{where}: {error} {id} is kept without its {name}.")
        yield Entity(id, label, **fields)


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise DelicateError("A list or object stands where text should.")
    return "" if value is None else " ".join(str(value).split())


def _list(value: Any) -> list[Any]:
    """A JSON array, also inside a cell, or parts separated by "|"."""
    if isinstance(value, list):
        return value
    text = _text(value)
    if text.startswith("[") and text.endswith("]"):
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:
            raise DelicateError(
                f"“{text[:40]}” is no JSON array. Separate values with |."
            ) from None
    return [part for part in text.split("|") if part.strip()]


def _qid(value: Any) -> str:
    if qid := parse_qid(text := _text(value)):
        return qid
    raise DelicateError(f"“{text[:40]}” is not a QID." if text else "There is no id.")


def _types(value: Any) -> tuple[str, ...]:
    names = [fold(_text(name)).upper() for name in _list(value)]
    if unknown := [name for name in names if name not in _TYPE_NAMES]:
        raise DelicateError(f"“{unknown[0][:40]}” is not one of {', '.join(TYPES)}.")
    return tuple(dict.fromkeys(_TYPE_NAMES[name] for name in names))


def _count(value: Any) -> int | None:
    if not (text := _text(value)):
        return None
    if match := _COUNT.fullmatch(text):
        return int(match[1])
    raise DelicateError(f"“{text[:40]}” is not a whole number.")
