"""From a reconciliation service's candidate to the fields of a register entry."""

import hashlib
import re
from contextlib import suppress
from urllib.parse import quote

from msgspec import Struct

from annotations.formats.core.dates import date_key, parse_date
from annotations.formats.core.pointers import AUTHORITIES, address, parse_pointer
from annotations.formats.core.records import Pointer
from annotations.models import limits
from annotations.services.authorities.protocol import Candidate, Manifest, Named
from linking.errors import DelicateError

DESCRIPTION = 500
# Our types, by the words in the id or name of a service's own.
TYPES = {
    "PER": r"person|human|people|^(PER|Q5)$",
    "LOC": r"place|geograph|location|settlement|^LOC$",
    "ORG": r"corporate|organi[sz]ation|institution|^ORG$",
    "WORK": r"work$|\bbook",
}

_WEB = re.compile(r"https?://\S+")
_YEARS = re.compile(r"[(,]\s*(\d{3,4})\s*[-–]\s*(\d{3,4})?\s*(?:\)|$)")
_TIME = re.compile(r"T\d\d:\d\d.*")


class Hit(Struct):
    id: str
    """The service's own."""
    scheme: str
    value: str
    label: str
    type: str = ""
    date: str = ""
    end_date: str = ""
    description: str = ""
    link: str = ""

    @property
    def token(self) -> str:
        """What a page posts to choose it. The fields themselves never come from the browser."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:32]

    @property
    def address(self) -> str:
        return address(Pointer(self.scheme, self.value))


def type_of(theirs: Named | str) -> str:
    texts = [theirs] if isinstance(theirs, str) else [theirs.id, theirs.name]
    fitting = (t for t, words in TYPES.items() if any(re.search(words, x, re.I) for x in texts))
    return next(fitting, "")


def service_type(manifest: Manifest, ours: str) -> str:
    """The service's type for one of ours, if it has exactly one."""
    fitting = [type.id for type in manifest.default_types if ours and type_of(type) == ours]
    return fitting[0] if len(fitting) == 1 else ""


def to_hit(manifest: Manifest, candidate: Candidate, details: dict[str, list[str]]) -> Hit | None:
    """None if the candidate has no name, or no identifier that could be written into a file."""
    id, label = str(candidate.id), " ".join(candidate.name.split())[: limits.MAX_LABEL]
    page = manifest.view.url.replace("{{id}}", quote(id, "/:#")) if manifest.view else id
    link = page if _WEB.fullmatch(page) else ""
    if not label or not (identifier := _identifier(manifest.identifier_space, id, link)):
        return None

    def values(role: str) -> list[list[str]]:
        found = (details.get(name) for name, own in manifest.roles.items() if own == role)
        return [some for some in found if some]

    described = candidate.description or "; ".join(", ".join(v[:3]) for v in values("description"))
    start, end = ([some[0] for some in values(role)] for role in ("date", "end_date"))
    return Hit(
        id,
        identifier.scheme,
        identifier.value,
        label,
        next(filter(None, map(type_of, candidate.type or ())), ""),
        *_dates(start, end, (label, described)),
        description=" ".join(described.split())[:DESCRIPTION],
        link=link,
    )


def _identifier(space: str, id: str, link: str) -> Pointer | None:
    """A GND, VIAF, GeoNames or Wikidata identifier if it is one, and otherwise an address."""
    escaped = quote(id, "/:#")
    joined = f"{space.rstrip('/')}/{escaped}"
    known = (parse_pointer(text) for text in (id, joined, link) if _WEB.fullmatch(text))
    if found := next((p for p in known if p and p.scheme in AUTHORITIES), None):
        return found
    if _WEB.fullmatch(id):
        uri = id
    elif space.startswith("urn:"):
        uri = f"{space}:{escaped}"
    else:  # Many services give a page of documentation as their identifier space.
        uri = space + escaped if _WEB.fullmatch(space) and space[-1] in "/#" else link
    pointer = parse_pointer(uri) if id and len(uri) <= limits.MAX_LABEL else None
    return pointer if pointer and pointer.scheme == "uri" and " " not in uri else None


def _dates(starts: list[str], ends: list[str], headings: tuple[str, ...]) -> tuple[str, str]:
    """From the service's properties or, lacking those, from a heading such as "Kant, 1724-1804"."""
    if (
        not starts
        and not ends
        and (years := next(filter(None, map(_YEARS.search, headings)), None))
    ):
        starts, ends = [years[1]], [years[2] or ""]
    start, end = (next(filter(None, map(_date, texts)), "") for texts in (starts, ends))
    return ("", "") if start and end and date_key(start) > date_key(end, end=True) else (start, end)


def _date(text: str) -> str:
    """The GND writes 17XX for an unknown year, and 1769-XX-XX for an unknown day."""
    with suppress(DelicateError):
        if dates := parse_date(re.sub(r"(-XX)+$", "", _TIME.sub("", text))):
            return "" if "X" in text.partition("-")[0] else dates.start
    return ""
