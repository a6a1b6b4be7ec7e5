"""Images that a lead uploads. They are kept in the database, and so in backups and archives."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import IO

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Sum

from annotations.models import Project, Role
from annotations.services.accounts import access
from linking.errors import DelicateError

MAX_BYTES = 30 * 2**20
MAX_PATH = 500
ENDING = re.compile(r"\.(jpe?g|png|webp|gif|tiff?|jp2|jpx)$", re.IGNORECASE)
# What every browser shows, and none runs: an SVG may hold scripts.
_SIGNATURES = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG\r\n",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


@dataclass
class Uploaded:
    added: int = 0
    replaced: int = 0
    refused: list[str] = field(default_factory=list)


def store(user: User | None, project: Project, files: Iterable[tuple[str, IO[bytes]]]) -> Uploaded:
    """An image takes the place of an earlier one at its path. One bad file stops no other."""
    access.require(user, project, Role.LEAD)
    done = Uploaded()
    for name, file in files:
        path = unicodedata.normalize("NFC", name).replace("\\", "/").strip("/")
        content = file.read(MAX_BYTES + 1)
        try:
            media_type = _media_type(path, content)
        except DelicateError as error:
            done.refused.append(f"{path[:MAX_PATH]}: {error}")
            continue
        with transaction.atomic():
            # A new row has a new address, so that no browser goes on showing the old image.
            replaced, _ = project.images.filter(path=path).only("pk").delete()
            project.images.create(
                path=path,
                name=_parts(path)[0],
                media_type=media_type,
                size=len(content),
                content=content,
            )
        done.replaced += replaced
        done.added += not replaced
    return done


def _media_type(path: str, content: bytes) -> str:
    if not 0 < len(path) <= MAX_PATH or "\0" in path:
        raise DelicateError(f"a path has from 1 to {MAX_PATH} characters.")
    if len(content) > MAX_BYTES:
        raise DelicateError(f"an image has at most {MAX_BYTES >> 20} MB.")
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, content):
            return media_type
    raise DelicateError("this is not JPEG, PNG, WebP or GIF. Convert it, and keep its name.")


def remove(user: User | None, project: Project, pk: int | None = None) -> None:
    """One image, or all of them."""
    access.require(user, project, Role.LEAD)
    (project.images.all() if pk is None else project.images.filter(pk=pk)).only("pk").delete()


def totals(project: Project) -> dict[str, int]:
    return project.images.aggregate(count=Count("*"), size=Sum("size", default=0))


def _parts(path: str) -> list[str]:
    """Its name without the ending, then its folders from the inside out."""
    plain = unicodedata.normalize("NFC", ENDING.sub("", path)).casefold()
    return plain.replace("\\", "/").split("/")[::-1]


def matching(project: Project, folder: str, references: Collection[str]) -> dict[str, int]:
    """The image for each file name in a document of this folder.

    Of several with one name, it is the one whose folders fit best. If none does, it is none.
    """
    wanted = {ref: _parts(posixpath.normpath(posixpath.join(folder, ref))) for ref in references}
    named = defaultdict(list)
    rows = project.images.filter(name__in={parts[0] for parts in wanted.values()})
    for pk, name, path in rows.values_list("pk", "name", "path"):
        named[name].append((pk, posixpath.dirname(path), set(_parts(path)[1:])))
    found = {}
    for reference, (name, *folders) in wanted.items():
        fit = {pk: len(theirs & set(folders)) for pk, _, theirs in named[name]}
        best = {place: pk for pk, place, _ in named[name] if fit[pk] == max(fit.values())}
        if len(best) == 1:
            [found[reference]] = best.values()
    return found
