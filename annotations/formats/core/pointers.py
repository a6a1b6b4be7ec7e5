"""Pointers in their many spellings, and the identifiers that they stand for."""

import posixpath
import re
from collections.abc import Collection, Iterable
from urllib.parse import quote, unquote

from annotations.formats.core.records import NOT_IN_WIKIDATA, Pointer
from linking.records import NIL, is_qid, parse_qid

AUTOMATIC = "urn:delicate:automatic"
"""The `resp` of a link that no person has checked."""
OURS = "urn:delicate:"
WIKIDATA = "http://www.wikidata.org/entity/"

# Each authority's address, the spellings of it that editions use, and the form of its numbers.
_AUTHORITIES = {
    "viaf": ("http://viaf.org/viaf/", r"viaf\.org/(?:\w\w/)?viaf/", r"\d+"),
    "gnd": (
        "https://d-nb.info/gnd/",
        r"(?:d-nb\.info|lobid\.org|explore\.gnd\.network)/gnd/",
        r"\d[\dX-]*",
    ),
    "geonames": ("https://sws.geonames.org/", r"(?:sws\.)?geonames\.org/", r"\d+"),
}
_PATTERNS = {
    scheme: re.compile(rf"(?:(?:https?://)?(?:www\.)?{site}|{scheme}:)({number})(?:[/#?].*)?", re.I)
    for scheme, (_, site, number) in _AUTHORITIES.items()
}
AUTHORITIES = ("wikidata", *_AUTHORITIES)
_ABSOLUTE = re.compile(r"[a-zA-Z][\w+.-]*:|/")
# What editors put where they have no identifier yet. The names that share one are not the same.
_PLACEHOLDER = re.compile(
    r"\W*|unknown|todo|tbd|(?:wd|viaf|gnd|geonames):"
    r"|https?://[\w.]*(?:wikidata\.org|viaf\.org|d-nb\.info|geonames\.org)[a-z/]*",
    re.IGNORECASE,
)
_FILE = re.compile(r"#|/|\.(?:xml|tei|x?html?)$")


def parse_pointer(raw: str, path: str = "") -> Pointer | None:
    """The identifier in one pointer of the file at `path`; None for a placeholder."""
    raw = raw.strip()
    if _PLACEHOLDER.fullmatch(raw):
        return None
    if raw in (NIL, f"{OURS}nil"):
        return NOT_IN_WIKIDATA
    # A bare "q1" is likelier an edition's own key than a Wikidata item.
    if raw[0] != "q" and (qid := parse_qid(re.sub(r"(?i)^wikidata:", "wd:", raw))):
        return Pointer("wikidata", qid)
    for scheme, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(raw):
            return Pointer(scheme, match[1].upper())
    if raw.startswith(f"{OURS}key:"):
        return Pointer("key", unquote(raw.removeprefix(f"{OURS}key:")))
    if _ABSOLUTE.match(raw):
        return Pointer("uri", raw)
    if not _FILE.search(raw):
        return Pointer("key", raw)
    file, mark, fragment = map(unquote, raw.partition("#"))
    file = posixpath.normpath(posixpath.join(posixpath.dirname(path), file)) if file else path
    if file == path and fragment:
        return Pointer("local", fragment)
    return Pointer("file", file + mark + fragment)


def address(identifier: Pointer, path: str = "") -> str:
    """The usual spelling of an identifier, as a pointer from the file at `path`."""
    scheme, value = identifier.scheme, identifier.value
    match scheme:
        case "wikidata":
            return WIKIDATA + value
        case "local":
            return f"#{_escape(value)}"
        case "file":
            file, mark, fragment = value.partition("#")
            return relative(file, path) + mark + _escape(fragment)
        case "key":
            return f"{OURS}key:{quote(value, safe='')}"
        case "nil":
            return f"{OURS}nil"
        case "uri":
            return re.sub(r"\s", lambda space: quote(space[0]), value)
    return _AUTHORITIES[scheme][0] + value


def relative(file: str, path: str) -> str:
    """The address of a file of the edition, from the file at `path`."""
    # A deep stand-in root lets either path begin with "..".
    root = "/_" * (file.count("..") + path.count("..") + 1)
    return _escape(posixpath.relpath(f"{root}/{file}", f"{root}/{posixpath.dirname(path)}"))


def bare(identifier: Pointer) -> str:
    """How a key attribute holds it; empty if it is no key."""
    return {"key": identifier.value, "nil": NIL}.get(identifier.scheme, "")


def qid_of(identifiers: Iterable[Pointer]) -> Pointer | None:
    return next((i for i in identifiers if i.scheme == "wikidata"), None)


def _escape(part: str) -> str:
    return re.sub(r"[\s%#?:\[\]]", lambda match: quote(match[0]), part)


class Pointers:
    """Reads one file's pointers, with its private prefixes."""

    def __init__(self, path: str, ids: Collection[str]) -> None:
        self.path, self.ids = path, ids
        self.prefixes: dict[str, list[tuple[re.Pattern[str], str]]] = {}
        self._parsed: dict[str, Pointer | None] = {}

    def define(self, prefix: str, pattern: str, replacement: str) -> bool:
        """Add a private prefix. A pattern that could take very long to match is declined."""
        pattern = re.sub(r"\\p\{L\w?\}", r"\\w", pattern)
        outside_classes = re.sub(r"\\.|\[[^\]]*\]", "x", pattern)
        if (
            re.search(r"\)[*+{]", outside_classes)
            or len(re.findall(r"[*+{?|]", outside_classes)) > 4
        ):
            return False
        try:
            self.prefixes.setdefault(prefix, []).append((re.compile(pattern), replacement))
        except (re.error, OverflowError):
            return False
        return True

    def parse(self, raw: str) -> Pointer | None:
        if raw not in self._parsed:
            found = parse_pointer(self._expand(raw), self.path)
            if found and found.scheme == "key" and found.value in self.ids:
                found = Pointer("local", found.value)
            self._parsed[raw] = found and Pointer(found.scheme, found.value, raw.strip())
        return self._parsed[raw]

    def _expand(self, raw: str) -> str:
        prefix, _, rest = raw.partition(":")
        for pattern, replacement in self.prefixes.get(prefix, ()) if len(rest) <= 100 else ():
            if match := pattern.fullmatch(rest):
                for number, group in enumerate([match[0], *match.groups("")][:10]):
                    replacement = replacement.replace(f"${number}", group)
                return replacement
        return raw

    def in_attribute(self, attribute: str, token: str) -> Pointer | None:
        """A pointer of a TEI name."""
        found = self.parse(token)
        if not found:
            return None
        # A key is a label: slashes and colons do not make it an address, but "file#id" is one.
        if attribute == "key" and found.scheme in ("file", "uri") and not re.search("://|#", token):
            return Pointer("key", token.strip(), found.spelling, attribute)
        return Pointer(found.scheme, found.value, found.spelling, attribute)


def is_answer(identifier: Pointer) -> bool:
    """Whether it is a QID or NIL. A name has at most one of these."""
    return identifier == NOT_IN_WIKIDATA or (
        identifier.scheme == "wikidata" and is_qid(identifier.value)
    )
