"""BEACON files: one for each kind of identifier, leading from it to the entry in this edition."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import quote

from annotations.formats.core.pointers import address
from annotations.formats.core.records import Pointer
from annotations.models import Project
from annotations.services.publishing import links, publication

_IN_AN_ADDRESS = "%/:?#[]@!$&'()*+,;="


def files(project: Project, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    """Only entries that the texts name are listed, each with the number of its mentions."""
    about, counts = publication.of(project), links.counts(project)
    identifiers = links.identifiers(project)
    by_kind = defaultdict(list)
    for entry in project.entities.living().order_by("pk").only("own_id").iterator():
        target = publication.entry_address(about, entry)
        for pointer in identifiers[entry.pk] if entry.pk in counts else ():
            by_kind[_kind(pointer)].append((pointer, counts[entry.pk], target))
    if not by_kind:
        notes.append("No entry that the texts name has an identifier, so there is no BEACON file.")
    elif any("://" not in target for rows in by_kind.values() for *_, target in rows):
        notes.append(
            "Some links lead to index.html with no address before it. Under Export, Publication "
            "details, say where the files will lie."
        )
    for kind, rows in sorted(by_kind.items()):
        name, prefix = f"beacon-{kind}.txt", _prefix([pointer for pointer, _, _ in rows])
        meta = {
            "FORMAT": "BEACON",
            "PREFIX": prefix + ("{+ID}" if rows[0][0].scheme == "uri" else ""),
            "NAME": project.name,
            "DESCRIPTION": f"Names in {project.name}, each with the number of its mentions",
            "INSTITUTION": about.publisher,
            "CREATOR": about.editor,
            "CONTACT": about.email,
            "FEED": about.address and publication.file_address(about, name),
            "TIMESTAMP": f"{publication.last_change(project):%Y-%m-%d}",
        }
        head = [f"#{field}: {links.plain(value)}" for field, value in meta.items() if value]
        body = {
            f"{_token(address(pointer).removeprefix(prefix))}|{count}|{_token(target)}"
            for pointer, count, target in rows
        }
        yield name, "\n".join([*head, "", *sorted(body), ""]).encode()


def _kind(pointer: Pointer) -> str:
    """Other addresses go by their host."""
    if pointer.scheme != "uri":
        return pointer.scheme
    host = pointer.value.split("/")[2].lower().removeprefix("www.")
    return re.sub("[^a-z0-9.]+", "-", host)[:100]


def _prefix(pointers: list[Pointer]) -> str:
    """What all the addresses begin with, up to a slash."""
    addresses = [address(pointer).rstrip("/") for pointer in pointers]
    common = posixpath.commonprefix(addresses)
    return re.split("[{}|]", common)[0].rpartition("/")[0] + "/" if common.count("/") > 2 else ""


def _token(text: str) -> str:
    return quote(text, _IN_AN_ADDRESS)
