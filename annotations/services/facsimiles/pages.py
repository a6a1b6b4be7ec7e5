"""A document's pages, each with the place from which a browser can get its image."""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote
from uuid import UUID

from annotations.formats import documents as formats
from annotations.formats.core import patterns
from annotations.formats.tei.pages import Page, Pages, read_pages
from annotations.models import Document, DocumentVersion
from annotations.services.facsimiles import settings, uploads

_ON_THE_WEB = re.compile("https?://", re.IGNORECASE)
_PRIVATE_PREFIX = re.compile(r"^[A-Za-z][\w+.-]*:")


@dataclass(frozen=True)
class Source:
    label: str
    name: str
    """What the file says."""
    image: int | None = None
    """The pk of an uploaded image."""
    address: str = ""
    """Without an upload: the address that the file or the pattern gives."""


@dataclass(frozen=True)
class Facsimile:
    pages: list[Source]
    turns: tuple[tuple[int, int], ...]


def of(document: Document) -> Facsimile:
    """It has no pages if the file names no image."""
    project = document.project
    read = _read(document.current_id, project.epoch) if document.format == "tei" else Pages()
    if not any(page.image for page in read.pages):
        return Facsimile([], ())
    names = {page.image: _file_name(page.image) for page in read.pages}
    uploaded = uploads.matching(project, posixpath.dirname(document.path), {*names.values()} - {""})
    pattern = settings.of(project).pattern

    def source(number: int, page: Page) -> Source:
        path = names[page.image]
        if path in uploaded:
            return Source(page.label, page.image, image=uploaded[path])
        if not path:
            return Source(page.label, page.image, address=page.image)
        file = posixpath.basename(path)
        address = patterns.fill(
            pattern,
            path=path,
            file=file,
            name=uploads.ENDING.sub("", file),
            document=posixpath.splitext(posixpath.basename(document.path))[0],
            page=str(number),
        )
        return Source(page.label, page.image, address=address)

    return Facsimile([source(*numbered) for numbered in enumerate(read.pages, 1)], read.turns)


def _file_name(image: str) -> str:
    """Empty for an address on the web."""
    return "" if _ON_THE_WEB.match(image) else unquote(_PRIVATE_PREFIX.sub("", image))


@lru_cache(maxsize=64)
def _read(version: int, epoch: UUID) -> Pages:
    stored = DocumentVersion.objects.filter(pk=version)
    content, path = stored.values_list("content", "document__path").get()
    return read_pages(formats.parse_tei(bytes(content), path))
