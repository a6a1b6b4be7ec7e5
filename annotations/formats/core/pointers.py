"""Pointers in their many spellings, and the identifiers that they stand for."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable
from urllib.parse import quote, unquote

from annotations.formats.core.records import NOT_IN_WIKIDATA, Convention, Pointer
from linking.records import NIL, is_qid, parse_qid

AUTOMATIC = "urn:delicate:automatic"
"""The `resp` of a link that no person has checked."""
OURS = "urn:delicate:"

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
            return Convention().wikidata + value
        case "local":
            return f"#{_escape(value)}"
        case "file":
            file, mark, fragment = value.partition("#")
            # A deep stand-in root lets either path begin with "..".
            root = "/_" * (value.count("..") + path.count("..") + 1)
            file = posixpath.relpath(f"{root}/{file}", f"{root}/{posixpath.dirname(path)}")
            return _escape(file) + mark + _escape(fragment)
        case "key":
            return f"{OURS}key:{quote(value, safe='')}"
        case "nil":
            return f"{OURS}nil"
        case "uri":
            return re.sub(r"\s", lambda space: quote(space[0]), value)
    return _AUTHORITIES[scheme][0] + value


def bare(identifier: Pointer) -> str:
    """How a key attribute holds it; empty if it is no key."""
    return {"key": identifier.value, "nil": NIL}.get(identifier.scheme, "")


def qid_of(identifiers: Iterable[Pointer]) -> Pointer | None:
    return next((i for i in identifiers if i.scheme == "wikidata"), None)


def _escape(part: str) -> str:
    return re.sub(r"[\s%#?:\[\]]", lambda match: quote(match[0]), part)


class Pointers:
    """Reads one file's pointers, and learns its spellings so that new ones can follow them."""

    def __init__(self, path: str, ids: Collection[str]) -> None:
        self.path, self.ids = path, ids
        self.prefixes: dict[str, list[tuple[re.Pattern[str], str]]] = {}
        self._parsed: dict[str, Pointer | None] = {}
        self._stems: dict[str, Counter[tuple[str, str]]] = {}
        self._registers: Counter[str | None] = Counter()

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
            self._parsed[raw] = found
        return self._parsed[raw]

    def _expand(self, raw: str) -> str:
        prefix, _, rest = raw.partition(":")
        for pattern, replacement in self.prefixes.get(prefix, ()) if len(rest) <= 100 else ():
            if match := pattern.fullmatch(rest):
                for number, group in enumerate([match[0], *match.groups("")][:10]):
                    replacement = replacement.replace(f"${number}", group)
                return replacement
        return raw

    def learn(self, raw: str, identifier: Pointer, attribute: str) -> None:
        """Note how a name of this file spells a pointer."""
        kind, tail = _kind_and_tail(identifier)
        if tail and raw.endswith(tail):
            self._stems.setdefault(kind, Counter())[raw.removesuffix(tail), attribute] += 1
        registers = {"local": "", "file": identifier.value.partition("#")[0]}
        self._registers[registers.get(identifier.scheme)] += 1

    def convention(self) -> Convention | None:
        if not self._registers:
            return None
        register = self._registers.most_common(1)[0][0]
        if "wikidata" not in self._stems:
            return Convention(register=register)
        return Convention(*self._stems["wikidata"].most_common(1)[0][0], register)

    def habit(self, identifier: Pointer, fallback: Convention | None) -> tuple[str, str]:
        """How this file would spell a pointer, and in which attribute if it has a habit."""
        kind, tail = _kind_and_tail(identifier)
        stem, attribute = None, ""
        if kind in self._stems:
            stem, attribute = self._stems[kind].most_common(1)[0][0]
        elif kind == "wikidata" and fallback:
            stem, attribute = fallback.wikidata, fallback.attribute
        if stem is not None and self.parse(stem + tail) == identifier:
            return stem + tail, attribute
        return address(identifier, self.path), ""


def _kind_and_tail(identifier: Pointer) -> tuple[str, str]:
    if identifier.scheme == "file":
        file, _, fragment = identifier.value.partition("#")
        return f"file {file}", fragment
    return identifier.scheme, identifier.value if identifier.scheme in AUTHORITIES else ""


def is_answer(identifier: Pointer) -> bool:
    """Whether it is a QID or NIL. A name has at most one of these."""
    return identifier == NOT_IN_WIKIDATA or (
        identifier.scheme == "wikidata" and is_qid(identifier.value)
    )
