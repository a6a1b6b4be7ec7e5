"""Files and links going in and out, as the pages and the API both handle them."""

import io
from collections.abc import Iterable, Iterator

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse, HttpRequest

from annotations.services.imports import importing


def contents(files: Iterable[UploadedFile]) -> Iterator[tuple[str, bytes]]:
    """One file at a time, and none that is too large to be read."""
    for file in files:
        importing.check_upload(file.name or "", file.size or 0)
        yield file.name or "", file.read()


def attachment(name: str, content: bytes | memoryview) -> FileResponse:
    """Never shown as a page: an edition's HTML may hold scripts."""
    return FileResponse(
        io.BytesIO(content),
        as_attachment=True,
        filename=" ".join(name.split()),
        content_type="application/octet-stream",
    )


def full_address(request: HttpRequest, path: str) -> str:
    """A link for someone else, who may not reach the server as this request did."""
    return request.build_absolute_uri(settings.DELICATE_URL + path)
