"""Reading from a document's file what the database does not keep: its pages and its header."""

from annotations.formats import documents as formats
from annotations.formats.tei.reader import TeiFile
from annotations.models import Document
from annotations.services.documents import documents


def parsed(document: Document, element: str) -> TeiFile | None:
    """None for a file that cannot have the element, which spares the parsing."""
    if document.format != "tei" or not document.current_id:
        return None
    data = documents.content(document)
    # A name is ASCII in every usual encoding once the zeros of UTF-16 are gone.
    found = element.encode() in data.replace(b"\0", b"")
    return formats.parse_tei(data, document.path) if found else None
