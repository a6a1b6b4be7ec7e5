"""The sheets of Excel and LibreOffice workbooks, as rows of text."""

import io
from collections.abc import Iterator
from datetime import datetime
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook

from linking.errors import DelicateError

SUFFIXES = (".xlsx", ".xls", ".ods")
MAX_UNPACKED_BYTES = 512 * 2**20
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLD_EXCEL))


def sheets(data: bytes, name: str) -> Iterator[tuple[str, list[list[str]]]]:
    """The title and rows of each sheet that holds anything. A formula gives its last result."""
    try:
        parts = ZipFile(io.BytesIO(data)).infolist() if data.startswith(_ZIP) else []
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES >> 20
            raise DelicateError(f"{name}: a workbook may unpack to at most {limit} MB.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for title in book.sheet_names:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            if rows := sheet.to_python(skip_empty_area=False):
                yield title, [[_text(cell) for cell in row] for row in rows]
    except (BadZipFile, CalamineError) as error:
        cause = f"this workbook is damaged, or protected by a password ({error})"
        raise DelicateError(f"{name}: {cause}.") from None


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell.date() if isinstance(cell, datetime) else cell)
