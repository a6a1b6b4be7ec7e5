"""The one reader of tables, in CSV files and workbooks, and the one CSV writer."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from linking import workbooks
from linking.errors import DelicateError

MAX_BYTES = 512 * 2**20
HEADER_WITHIN = 50
"""How many lines may stand above the header."""

Warn = Callable[[str], None]

SUFFIXES = (".csv", ".tsv", *workbooks.SUFFIXES)
_SEPARATORS = ",;\t|"
# A spreadsheet runs a cell that starts like this. An apostrophe disarms it, and a cell that looks
# disarmed already gets one more, so that reading can always take exactly one away.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NEGATIVE = re.compile(r"-[0-9]+(?:[./-]{1,2}[0-9]+)*")


def ignore(message: str) -> None:
    """A Warn for callers that have nobody to tell."""


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    line: int
    cells: dict[str, str]
    """Character for character, by column."""

    def __getitem__(self, column: str) -> str:
        """The cell without the space around it; empty when there is no such column."""
        return self.cells.get(column, "").strip()

    @property
    def where(self) -> str:
        return f"{self.file}, line {self.line}"


@dataclass(frozen=True, slots=True)
class Table:
    """Its rows are read as they are asked for, once."""

    columns: tuple[str, ...]
    rows: Iterator[Row]

    def __iter__(self) -> Iterator[Row]:
        return self.rows


class NoSuchColumns(DelicateError):
    """The table can be read, but no row of it names the required columns."""


def read_table(
    source: Path | bytes,
    required: Collection[str],
    *,
    name: str = "",
    aliases: Mapping[str, str] | None = None,
    warn: Warn = ignore,
) -> Table:
    """Read a table whose header names the required columns, in any order.

    Columns are known by lower-case names with underscores ("Doc ID" is doc_id), and `aliases`
    maps other spellings to those. A row that cannot be split is reported and left out.
    """
    name = name or str(source if isinstance(source, Path) else "the table")
    if (source.stat().st_size if isinstance(source, Path) else len(source)) > MAX_BYTES:
        raise DelicateError(f"{name}: a table may hold at most {MAX_BYTES >> 20} MB.")
    data = source.read_bytes() if isinstance(source, Path) else source
    beginnings = _in_workbook if workbooks.is_workbook(data) else _in_csv
    missing = list(required)
    for where, header, records in beginnings(data, name, warn):
        columns = _columns(header, aliases or {})
        lacking = [column for column in required if column not in columns]
        if not lacking:
            if twice := sorted({c for c in columns if c and columns.count(c) > 1}):
                raise DelicateError(f"{name}, line {where}: two columns are “{twice[0]}”.")
            return Table(columns, _rows(records, columns, header, name, warn))
        missing = min(missing, lacking, key=len)
    raise NoSuchColumns(f"{name}: there is no header row with {_listed(missing)}.")


def _columns(header: Sequence[str], aliases: Mapping[str, str]) -> tuple[str, ...]:
    plain = [re.sub(r"[\s_-]+", "_", cell.strip(" \t\ufeff#").lower()) for cell in header]
    # "year" stands for the date only where there is no better column.
    return tuple(c if aliases.get(c) in plain else aliases.get(c, c) for c in plain)


Records = Iterable[tuple[int, list[str]]]
Beginning = tuple[int, list[str], Records]
"""A possible header: its line, its cells, and the records below it."""


def _in_csv(data: bytes, name: str, warn: Warn) -> Iterator[Beginning]:
    text = _decode(data, name)
    if not text.strip():
        raise DelicateError(f"{name}: the file is empty.")
    # The limit guards against a quote that is never closed, which strict reading reports anyway.
    csv.field_size_limit(MAX_BYTES)
    lines = io.StringIO(text, newline="")
    for number, line in enumerate(islice(lines, HEADER_WITHIN + 1), 1):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            padded = line.count(f"{separator} ") == line.count(separator) > 0
            yield number, header, _records(lines, separator, padded, name, number, warn)


def _in_workbook(data: bytes, name: str, warn: Warn) -> Iterator[Beginning]:
    sheets = workbooks.sheets(data, name)

    def below(title: str, number: int) -> Records:
        if others := [f"“{other}”" for other in sheets if other != title]:
            warn(f"{name}: only the sheet “{title}” is read, and not {', '.join(others)}.")
        yield from enumerate(sheets[title][number:], number + 1)

    for title, rows in sheets.items():
        for number, header in enumerate(rows[: HEADER_WITHIN + 1], 1):
            yield number, header, below(title, number)


def write_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """UTF-8 CSV that a spreadsheet cannot run and that `read_table` reads back unchanged."""
    out = io.StringIO(newline="")
    writer = csv.writer(out)
    writer.writerow(columns)
    writer.writerows([_escape(c) if isinstance(c, str) else c for c in row] for row in rows)
    return out.getvalue().encode()


def _escape(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE.fullmatch(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _listed(columns: Sequence[str]) -> str:
    return f"the column{'s' * (len(columns) > 1)} {', '.join(columns)}"


def _decode(data: bytes, name: str) -> str:
    advice = "this is not UTF-8 text. Save the file as “CSV UTF-8”, or as a workbook."
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(data[: error.start + 1].splitlines())
        raise DelicateError(f"{name}, line {line}: {advice}") from None
    if "\0" in text:
        raise DelicateError(f"{name}: {advice}")
    return text


def _records(
    lines: io.StringIO, separator: str, padded: bool, name: str, above: int, warn: Warn
) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the number of the line on which it starts."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    while True:
        line = above + reader.line_num + 1
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if above + reader.line_num > line or "end of data" in str(error):
                # The rows after it have been swallowed, so skipping one row would lose more.
                raise DelicateError(f"{name}, line {line}: a quote is never closed.") from None
            warn(f"{name}, line {line}: a quote inside a quoted cell is not doubled. Skipped.")


def _rows(
    records: Records,
    columns: Sequence[str],
    header: Sequence[str],
    name: str,
    warn: Warn,
) -> Iterator[Row]:
    for line, cells in records:
        if cells == header or not any(map(str.strip, cells)):
            continue
        if any(map(str.strip, cells[len(columns) :])):
            warn(f"{name}, line {line}: {len(cells)} cells under {len(columns)} columns. Skipped.")
        else:
            yield Row(name, line, dict(zip(columns, map(_unescape, cells), strict=False)))
