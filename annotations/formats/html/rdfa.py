"""The statements that a page makes in RDFa or microdata, each with the element that makes it.

Properties are compared by their local names, so that any vocabulary's "sameAs" or "label" counts.
Prefixes hold to the end of the page: editions declare them on elements that browsers close early.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urljoin

from annotations.formats.core.entity_types import local_name, type_in
from annotations.formats.core.markup import Element

_TARGETS = ("resource", "href", "src")


class Statement(NamedTuple):
    element: Element
    attribute: str
    """The attribute that holds the value; empty when the value is the element's text."""


def in_rdfa(statement: Statement) -> bool:
    """Whether an RDFa parser reads it."""
    element, attribute = statement
    if attribute in ("resource", "about"):
        return True
    related = element.get("property") or element.get("typeof") or ":" in element.get("rel")
    return (
        bool(related) and attribute in ("href", "content", "") and "resource" not in element.attrs
    )


def properties_of(element: Element) -> tuple[str, ...]:
    get = element.attrs.get
    return _local_names(f"{get('property', '')} {get('rel', '')} {get('itemprop', '')}")


@lru_cache(maxsize=1024)
def _local_names(terms: str) -> tuple[str, ...]:
    return tuple(map(local_name, terms.split()))


class Graph:
    def __init__(self, root: Element, source: str) -> None:
        self.source = source
        self.prefixes: dict[str, str] = {}
        self.base = ""
        self.ids: set[str] = set()
        self.statements: dict[str, dict[str, list[Statement]]] = defaultdict(
            lambda: defaultdict(list)
        )
        """By subject, then by property. The subject's `typeof` is its property "type"."""
        self.about: dict[Element, str] = {}
        """What an element stands for. An unnamed thing is "_:" and a number."""
        self._walk(root, "")

    def expand(self, value: str) -> str:
        """A resource's address, from a compact or relative one."""
        value = value.strip().removeprefix("[").removesuffix("]")
        prefix, colon, rest = value.partition(":")
        if colon and prefix.lower() in self.prefixes and not rest.startswith("//"):
            return self.prefixes[prefix.lower()] + rest
        try:
            return urljoin(self.base, value) if self.base else value
        except ValueError:
            return value

    def value(self, statement: Statement) -> str:
        element, attribute = statement
        if attribute in _TARGETS:
            return self.expand(element.get(attribute))
        return element.get(attribute).strip() if attribute else element.text(self.source)

    def find(self, subject: str, *properties: str) -> list[Statement]:
        known = self.statements.get(subject, {})
        return [statement for name in properties for statement in known.get(name, ())]

    def values(self, subject: str, *properties: str) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.value, self.find(subject, *properties)))))

    def type(self, subject: str) -> str:
        return type_in(" ".join(self.values(subject, "type")))

    def _walk(self, parent: Element, subject: str) -> None:
        for element in parent.elements():
            self._walk(element, self._read(element, subject) if element.attrs else subject)

    def _declarations(self, element: Element) -> None:
        for name, value in element.attrs.items():
            if name == "prefix":
                for prefix, iri in zip(*[iter(value.split())] * 2, strict=False):
                    self.prefixes[prefix.rstrip(":").lower()] = iri
            elif name.startswith("xmlns:"):
                self.prefixes[name[6:]] = value
            elif name == "id":
                self.ids.add(value)
        if element.name == "base":
            self.base = element.get("href")

    def _read(self, element: Element, subject: str) -> str:
        """Record an element's statements, and return the subject for its children."""
        self._declarations(element)
        attrs = element.attrs
        properties = properties_of(element)
        typing, target = _first(("typeof", "itemtype"), attrs), _first(_TARGETS, attrs)
        if not any((properties, typing, "about" in attrs, target == "resource")):
            return subject
        thing = self.expand(attrs[target]) if target else ""
        if "about" in attrs:
            subject = inner = self.expand(attrs["about"])
            thing = thing if target and properties else subject
            typed = subject
        elif typing or not properties:
            inner = typed = thing = (
                self.expand(element.get("itemid")) or thing or f"_:{element.start}"
            )
        else:
            inner, typed = thing if "rel" in attrs and target == "resource" else subject, ""
        if typing:
            self.statements[typed]["type"].append(Statement(element, typing))
        literal = "" if target == "resource" else _first(("content", "datetime"), attrs)
        for name in properties:
            self.statements[subject][name].append(Statement(element, literal or target))
        if thing:
            self.about[element] = thing
        return inner


def _first(names: tuple[str, ...], attrs: Mapping[str, str]) -> str:
    return next(filter(attrs.__contains__, names), "")
