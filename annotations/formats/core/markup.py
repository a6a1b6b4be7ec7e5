"""A tree that remembers where each node stands in the source, and patches to that source."""

import re
from collections.abc import Collection, Iterator, Mapping
from html import escape, unescape

from annotations.formats.core.records import StartTag

_ATTRIBUTE = re.compile(r"""\s*([^\s=/>]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")
_TAG_NAME = re.compile(r"</?([^\s/>]+)")
_NAME = r"[^\W\d][\w.:-]*+"
_START_TAG = re.compile(rf"""<({_NAME})((?:\s++{_NAME}\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'))*+)\s*+>""")


class Text:
    """Characters of the source or, with a `value`, a reference that stands for some."""

    __slots__ = ("cdata", "end", "parent", "start", "value")

    def __init__(
        self, parent: "Element", start: int, end: int, value: str | None = None, cdata: bool = False
    ) -> None:
        self.parent, self.start, self.end, self.value, self.cdata = parent, start, end, value, cdata
        parent.children.append(self)


class Element:
    """Its start tag is source[start:inner], and its end tag, if it has one, source[close:end]."""

    __slots__ = (
        "attrs", "children", "close", "end", "first_run", "foreign", "inner", "last_run",
        "name", "parent", "prefix", "start", "virtual",
    )  # fmt: skip

    def __init__(
        self, parent: "Element | None", name: str, attrs: Mapping[str, str], start: int, inner: int
    ) -> None:
        self.parent, self.name, self.attrs = parent, name, attrs
        self.start, self.inner, self.close, self.end = start, inner, inner, inner
        self.children: list[Element | Text] = []
        self.prefix = ""
        self.foreign = False
        """In another namespace than the root."""
        self.virtual = False
        """Comes out of an entity: its offsets are those of the reference."""
        self.first_run = self.last_run = 0
        if parent:
            parent.children.append(self)

    def get(self, attribute: str) -> str:
        return self.attrs.get(attribute, "")

    def elements(self, *names: str) -> list["Element"]:
        """The child elements, or those with one of these names."""
        return [
            c for c in self.children if isinstance(c, Element) and (not names or c.name in names)
        ]

    def descendants(self, *names: str) -> Iterator["Element"]:
        stack = self.children[::-1]
        while stack:
            if isinstance(node := stack.pop(), Element):
                if not names or node.name in names:
                    yield node
                stack += node.children[::-1]

    def find(self, *path: str) -> list["Element"]:
        found = [self]
        for name in path:
            found = [child for element in found for child in element.elements(name)]
        return found

    def lineage(self) -> Iterator["Element"]:
        """This element, then its ancestors."""
        element: Element | None = self
        while element:
            yield element
            element = element.parent

    def text(self, source: str, skip: Collection[str] = ()) -> str:
        """All of its characters, with whitespace normalised."""

        def pieces(element: Element) -> Iterator[str]:
            for child in element.children:
                if isinstance(child, Text):
                    yield source[child.start : child.end] if child.value is None else child.value
                elif child.name not in skip:
                    yield from pieces(child)

        return " ".join("".join(pieces(self)).split())


def attributes(attrs: Mapping[str, str]) -> str:
    """Attributes as they stand in a tag. Empty ones are left out."""
    return "".join(f' {name}="{escape(value)}"' for name, value in attrs.items() if value)


def write_tag(tag: StartTag) -> str:
    return f"<{tag.name}{attributes(dict(tag.attrs))}>"


def read_tag(text: str) -> StartTag | None:
    """A start tag by itself, or None if the text is anything else."""
    match = _START_TAG.fullmatch(text.strip())
    if not match:
        return None
    attrs = {name: unescape(raw[1:-1]) for name, raw in _ATTRIBUTE.findall(match[2])}
    return StartTag(match[1], tuple(attrs.items()))


def space_before(source: str, at: int) -> str:
    start = at
    while start and source[start - 1] in " \t\r\n":
        start -= 1
    return source[start:at]


class Patch:
    """Edits to a source, applied together so that the tree's offsets hold until the end."""

    def __init__(self, source: str, ignore_case: bool) -> None:
        self.source = source
        self._ignore_case = ignore_case
        self._splices: list[tuple[int, tuple[int, ...], int, str]] = []
        self._attrs: dict[Element, dict[str, str]] = {}

    def insert(self, at: int, text: str, order: tuple[int, ...] = ()) -> None:
        """Insertions at one place are made by ascending `order`."""
        self._splices.append((at, (0, *order), at, text))

    def replace(self, start: int, end: int, text: str) -> None:
        self._splices.append((start, (1,), end, text))

    def get(self, element: Element, attribute: str) -> str:
        """An attribute's value, with the edits made so far."""
        return self._attrs.get(element, {}).get(attribute, element.get(attribute))

    def set(self, element: Element, attribute: str, value: str) -> None:
        """An empty value removes the attribute."""
        if value != self.get(element, attribute):
            self._attrs.setdefault(element, {})[attribute] = value

    def rename(self, element: Element, name: str) -> None:
        for at in (element.start, element.close):
            if match := _TAG_NAME.match(self.source, at):
                self.replace(*match.span(1), name)

    def unwrap(self, element: Element) -> None:
        self.replace(element.start, element.inner, "")
        self.replace(element.close, element.end, "")

    def apply(self) -> str:
        for element, attrs in self._attrs.items():
            self._splice_attributes(element, attrs)
        pieces, done = [], 0
        for start, _, end, text in sorted(self._splices, key=lambda splice: splice[:2]):
            pieces += [self.source[done:start], text]
            done = max(done, end)
        return "".join([*pieces, self.source[done:]])

    def _splice_attributes(self, element: Element, attrs: dict[str, str]) -> None:
        tag = _TAG_NAME.match(self.source, element.start)
        assert tag
        at, quote, new = tag.end(), '"', dict(attrs)
        while match := _ATTRIBUTE.match(self.source, at, element.inner):
            at, raw = match.end(), match[2] or ""
            quote = raw[0] if raw[:1] in ("'", '"') else quote
            name = match[1].lower() if self._ignore_case else match[1]
            value, old = new.pop(name, None), element.get(name)
            if value is None or value == old:
                continue
            if not value:
                self.replace(*match.span(), "")
            elif raw[:1] != quote:
                self.replace(match.end(1), at, f"={quote}{escape(value)}{quote}")
            elif old and value.startswith(old):
                self.replace(at - 1, at - 1, escape(value[len(old) :]))
            else:
                self.replace(match.start(2) + 1, at - 1, escape(value))
        added = (f" {name}={quote}{escape(value)}{quote}" for name, value in new.items() if value)
        self.insert(at, "".join(added))
