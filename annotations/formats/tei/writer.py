"""Writes links and types into the names of a TEI file."""

from collections.abc import Callable

from annotations.formats.core.entity_types import usual_word
from annotations.formats.core.markup import Element, Patch
from annotations.formats.core.markup_file import NewTag, Piece, TagWriter, Unwritable
from annotations.formats.core.pointers import address, bare
from annotations.formats.core.records import Change, Edits, Pointer
from annotations.formats.encoding import elements as tei
from annotations.formats.tei.reader import TeiFile

# Attributes that some kinds of name have and a title or an rs lacks.
_NOT_EVERYWHERE = ("role", "nymRef", "full", "sort", "evidence", "instant", "reg")


class TeiWriter(TagWriter):
    def __init__(self, file: TeiFile, patch: Patch, edits: Edits) -> None:
        super().__init__(file, patch, edits)
        self.file = file

    def _spell(self, identifier: Pointer) -> tuple[str, str]:
        """A pointer, and the attribute that should hold it."""
        if identifier.attribute and (identifier.attribute == "key" or not self.file.p4):
            return identifier.spelling, identifier.attribute
        if key := bare(identifier):
            return key, "key"
        token = address(identifier, self.pointers.path)
        if self.file.p4:
            return identifier.value if identifier.scheme == "wikidata" else token, "key"
        return token, "ref"

    def _element_for(self, change: Change) -> NewTag:
        if change.tag:
            return NewTag(change.tag.name, dict(change.tag.attrs))
        # In P4 a title has no key, and the other three belong to a module that may be off.
        if self.file.p4 or change.type not in tei.NAME_TAGS:
            return NewTag("name", {"type": usual_word(change.type)})
        return NewTag(tei.NAME_TAGS[change.type], {})

    def new_tags(self, change: Change, pieces: list[Piece]) -> list[NewTag]:
        if len(prefixes := {piece.parent.prefix for piece in pieces}) > 1:
            raise Unwritable("It crosses elements with different namespace prefixes.")
        tags = []
        for links in (
            [(link,) for link in change.add] if self.file.p4 and change.add else [change.add]
        ):
            tag = self._element_for(change)
            misplaced = tag.name == "bibl" and any(
                p.parent.name not in tei.HOLDS_BIBL for p in pieces
            )
            # Without a link, a term or a bibl would not be read back as a name.
            if misplaced or (tag.name in tei.NAMES_IF_LINKED and not links):
                tag = self._element_for(Change(0, 0, change.type))
            for link in links:
                attribute, value = self._room(tag.name, tag.attrs.get, link) or ("", "")
                tag.attrs[attribute] = value
            tags.append(NewTag(min(prefixes) + tag.name, tag.attrs | self.signature(change)))
        return tags

    def _room(
        self, name: str, get: Callable[[str], str | None], identifier: Pointer
    ) -> tuple[str, str] | None:
        """The attribute that can take another pointer, and its new value."""
        token, attribute = self._spell(identifier)
        if attribute == "key":
            if not get("key") and name != "ref" and not (self.file.p4 and name == "title"):
                return "key", token
            token = address(identifier, self.pointers.path)
        if self.file.p4:
            return None
        if name == "ref":
            attribute = "target"
        elif attribute in ("key", "target") or (attribute == "corresp" and get("ref")):
            attribute = "ref"
        if name == "ref" and get("cRef"):
            return None
        had = get(attribute) or ""
        return attribute, f"{had} {token}" if any(map(self.pointers.parse, had.split())) else token

    def add(self, element: Element, identifier: Pointer, change: Change) -> bool:
        room = self._room(element.name, lambda name: self.patch.get(element, name), identifier)
        labelled = self.file.p4 and change.automatic and element.get("n")
        if not room or labelled:
            return False
        self.patch.set(element, *room)
        return True

    def signature(self, change: Change | None, resp: str = "", cert: str = "") -> dict[str, str]:
        if self.file.p4:
            automatic = change if change and change.automatic else None
            return {"n": super().signature(automatic, resp)["n"]}
        return super().signature(change, resp, cert)

    def drop(self, element: Element, identifiers: set[Pointer]) -> None:
        for attribute in self.file.pointer_attributes(element):
            tokens = self.file.tokens(attribute, self.patch.get(element, attribute))
            kept = [
                t for t in tokens if self.file.identifier(element, attribute, t) not in identifiers
            ]
            if kept != tokens:
                self.patch.set(element, attribute, " ".join(kept))

    def arrange(self, element: Element, change: Change) -> None:
        order = {pointer: number for number, pointer in enumerate(change.add)}
        for attribute in self.file.pointer_attributes(element):
            tokens = self.file.tokens(attribute, self.patch.get(element, attribute))
            ranks = [order.get(p, -1) if (p := self.pointers.parse(t)) else -1 for t in tokens]
            if -1 not in ranks and ranks != sorted(ranks):
                ordered = sorted(zip(ranks, tokens, strict=True))
                self.patch.set(element, attribute, " ".join(token for _, token in ordered))

    def keep_as_name(self, element: Element, type: str) -> None:
        if element.name == "ref" and not self.patch.get(element, "type"):
            self.patch.set(element, "type", usual_word(type) or "name")

    def retype(self, element: Element, change: Change) -> None:
        tag, parent = self._element_for(change), element.parent
        # An untyped rs or name stays what it is. So does a typed one, unless the profile differs.
        stays = element.name == "ref" or not (change.tag and element.get("type"))
        if element.name in tei.GENERIC_NAMES and (stays or tag.name == element.name):
            word = tag.attrs.get("type") if tag.name in tei.GENERIC_NAMES else ""
            self.patch.set(element, "type", word or usual_word(change.type))
            return
        if element.name in tei.BLOCKS or not (parent and self.file.holds_names(parent)):
            raise Unwritable(f"This <{element.name}> cannot become another kind of name.")
        if not all(map(self.file.fits_in_name, element.elements())):
            raise Unwritable(f"The {element.name} holds elements that another kind of name cannot.")
        if tag.name in ("ref", "bibl") or (
            tag.name in ("title", "term", "rs") and any(map(element.get, _NOT_EVERYWHERE))
        ):
            tag = NewTag("name", {"type": usual_word(change.type)})
        self.patch.rename(element, element.prefix + tag.name)
        fixed = {name: value for name, value in tag.attrs.items() if value}
        stale = {"level": ""} | ({"type": ""} if element.name in tei.GENERIC_NAMES else {})
        for attribute, value in (stale | fixed).items():
            self.patch.set(element, attribute, value)
