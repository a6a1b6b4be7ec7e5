"""The pages of a TEI file: where each begins in the reading text, and which image shows it."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from urllib.parse import quote, urljoin

from annotations.formats.core.markup import Element
from annotations.formats.tei.reader import TeiFile

_THUMBNAIL = re.compile("thumb|low", re.IGNORECASE)
_TIFF = re.compile(r"\.tiff?$", re.IGNORECASE)


@dataclass(frozen=True)
class Page:
    label: str
    """Its number as the edition gives it, such as "2v". May be empty."""
    image: str
    """An address or a file name. Empty if the file names none."""


@dataclass(frozen=True)
class Pages:
    pages: tuple[Page, ...] = ()
    turns: tuple[tuple[int, int], ...] = ()
    """From each offset of the reading text on, the index of its page; -1 before the first break."""

    def at(self, offset: int) -> Page | None:
        turn = bisect_right(self.turns, offset, key=lambda pair: pair[0]) - 1
        index = self.turns[turn][1] if turn >= 0 else -1
        return self.pages[index] if index >= 0 else None


def read_pages(file: TeiFile) -> Pages:
    breaks = [pb for text in file.root.descendants("text") for pb in text.descendants("pb")]
    breaks = list(dict.fromkeys(breaks))
    images = _Images(file)
    linked = [images.of_break(pb) for pb in breaks]
    if not any(linked) and images.surfaces:
        if len(images.surfaces) != len(breaks):
            # Nothing says which text is on which, so they can only be leafed through.
            return Pages(tuple(Page(s.get("n"), images.of(s)) for s in images.surfaces))
        linked = [images.of(surface) for surface in images.surfaces]
    starts, turns, last = [pb.start for pb in breaks], [], -1
    for offset, node in zip(file.flow.offsets, file.flow.nodes, strict=True):
        # By its place in the source, so that a note is on the page of its call.
        if (page := bisect_right(starts, node.start) - 1) != last:
            turns.append((offset, last := page))
    pages = (Page(pb.get("n"), image) for pb, image in zip(breaks, linked, strict=True))
    return Pages(tuple(pages), tuple(turns))


class _Images:
    def __init__(self, file: TeiFile) -> None:
        self.file = file
        holders = list(file.root.descendants("facsimile", "sourceDoc"))
        self.by_id = {
            id: element
            for holder in holders
            for element in holder.descendants()
            if (id := element.get("xml:id"))
        }
        surfaces = [s for holder in holders for s in holder.descendants("surface")]
        graphics = [graphic for holder in holders for graphic in holder.elements("graphic")]
        self.surfaces = [s for s in surfaces or graphics if self.of(s)]
        self.by_break = {
            pointer.removeprefix("#"): surface
            for surface in self.surfaces
            for pointer in f"{surface.get('start')} {surface.get('corresp')}".split()
        }

    def of_break(self, pb: Element) -> str:
        facs = pb.get("facs").strip()
        # Several pointers are set apart by spaces, but so are the words of some file names.
        first = facs.split()[0] if re.match("#|https?:", facs) else facs
        element = self.by_id.get(first.removeprefix("#")) or self.by_break.get(pb.get("xml:id"))
        if element:
            return self.of(element)
        return "" if first.startswith("#") else self._address(pb, first)

    def of(self, element: Element) -> str:
        """The image of a graphic, of a zone or of the surface that it lies on."""
        for outer in element.lineage():
            if outer.name not in ("graphic", "zone", "surface"):
                break
            graphics = [outer] if outer.name == "graphic" else outer.elements("graphic")
            if best := min((g for g in graphics if g.get("url")), key=_drawbacks, default=None):
                return self._address(best, best.get("url").strip())
        return self._canvas(element) if element.name == "surface" else ""

    def _canvas(self, surface: Element) -> str:
        """A surface without a graphic may be a canvas of the manifest that its facsimile names."""
        own = surface.get("sameAs") or surface.get("facs")
        names = ("sameAs", "source", "facs")
        stated = (
            outer.get(a) for outer in surface.lineage() if outer is not surface for a in names
        )
        manifest = next((value for value in stated if "manifest" in value), "")
        return f"{manifest}#canvas={quote(own, safe='')}" if manifest else own

    def _address(self, element: Element, raw: str) -> str:
        pointer = self.file.pointers.parse(raw) if raw else None
        address = pointer.value if pointer and pointer.scheme == "uri" else raw
        for outer in element.lineage():
            if address and (base := outer.get("xml:base")) and outer is not self.file.root:
                address = _joined(base, address)
        return address


def _joined(base: str, address: str) -> str:
    try:
        return urljoin(base, address)
    except ValueError:
        return address


def _drawbacks(graphic: Element) -> tuple[bool, bool]:
    kinds = " ".join(graphic.get(name) for name in ("rend", "type", "n", "decls"))
    return bool(_THUMBNAIL.search(kinds)), bool(_TIFF.search(graphic.get("url")))
