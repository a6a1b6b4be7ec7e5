"""The sheets of Excel and LibreOffice workbooks, as rows of text."""

import io
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook

from linking.errors import DelicateError

SUFFIXES = (".xlsx", ".xls", ".ods")
MAX_UNPACKED_BYTES = 512 * 2**20
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

Sheet = tuple[str, Iterable[Iterable[object]]]


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLD_EXCEL))


def sheets(data: bytes, name: str) -> dict[str, list[list[str]]]:
    """The rows of each sheet that holds anything, by its title. A formula gives its last result."""
    try:
        parts = ZipFile(io.BytesIO(data)).infolist() if data.startswith(_ZIP) else []
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES >> 20
            raise DelicateError(f"{name}: a workbook may unpack to at most {limit} MB.")
        read = _xlsx if any(part.filename == "xl/workbook.xml" for part in parts) else _other
        found = {title: [[*map(_text, row)] for row in rows] for title, rows in read(data)}
    except (BadZipFile, CalamineError, KeyError, SyntaxError, ValueError, zlib.error) as error:
        cause = f"this workbook is damaged, or protected by a password ({error})"
        raise DelicateError(f"{name}: {cause}.") from None
    return {title: rows for title, rows in found.items() if any(map(any, rows))}


def _xlsx(data: bytes) -> Iterator[Sheet]:
    """Calamine would lose the dates before 1900 that LibreOffice saves in this format."""
    from openpyxl import load_workbook

    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()
        yield sheet.title, sheet.values


def _other(data: bytes) -> Iterator[Sheet]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for title in book.sheet_names:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        yield title, sheet.to_python(skip_empty_area=False)


def _text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell.date() if isinstance(cell, datetime) else cell)
