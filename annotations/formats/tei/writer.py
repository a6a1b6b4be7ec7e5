"""Writes links, types and register identifiers into TEI."""

import re
from collections import Counter
from collections.abc import Callable

from annotations.formats.core.entity_types import USUAL_WORDS, type_in
from annotations.formats.core.markup import Element, Patch, Text, attributes
from annotations.formats.core.markup_file import NewTag, Piece, TagWriter, Unwritable
from annotations.formats.core.pointers import address, bare
from annotations.formats.core.records import Change, Edits, Pointer
from annotations.formats.tei import elements as tei
from annotations.formats.tei.reader import TeiFile
from annotations.formats.tei.register import identifier_places, idno

# Attributes that some kinds of name have and a title or an rs lacks.
_NOT_EVERYWHERE = ("role", "nymRef", "full", "sort", "evidence", "instant", "reg")


class TeiWriter(TagWriter):
    def __init__(self, file: TeiFile, patch: Patch, edits: Edits) -> None:
        super().__init__(file, patch, edits)
        self.file = file
        self.fallback = None if file.reading.convention else edits.convention
        leads = [tag.parts[0] for tag in file.tags.values()]
        self.used = {element.name for element in leads}
        self.type_words = dict(USUAL_WORDS)
        typed = Counter(e.get("type") for e in leads if e.name in tei.GENERIC_NAMES)
        for word, _ in reversed(typed.most_common()):
            self.type_words[type_in(word)] = word

    def _spell(self, identifier: Pointer) -> tuple[str, str]:
        """A pointer, and the attribute in which this file would have it."""
        if key := bare(identifier):
            return key, "key"
        token, attribute = self.pointers.habit(identifier, self.fallback)
        if self.file.p4:
            plain = identifier.scheme == "wikidata" and not attribute
            return identifier.value if plain else token, "key"
        return token, attribute if attribute in ("key", "target") else "ref"

    def _element_for(self, type: str) -> NewTag:
        name = tei.NAME_TAGS.get(type, "name")
        # In P4 a title has no key, and the other three belong to a module that may be off.
        if self.file.p4 and (name == "title" or name not in self.used):
            return NewTag("name", {"type": self.type_words[type] if type else ""})
        return NewTag(name, {})

    def new_tags(self, change: Change, pieces: list[Piece]) -> list[NewTag]:
        if len(prefixes := {piece.parent.prefix for piece in pieces}) > 1:
            raise Unwritable("It crosses elements with different namespace prefixes.")
        tags = []
        for links in (
            [(link,) for link in change.add] if self.file.p4 and change.add else [change.add]
        ):
            tag = self._element_for(change.type)
            if change.type and any(self._spell(link)[1] == "target" for link in links):
                tag = NewTag("ref", {"type": self.type_words[change.type]})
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
        attribute = "target" if name == "ref" else "ref"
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
            self._drop_from(element, attribute, identifiers)

    def _drop_from(self, element: Element, attribute: str, identifiers: set[Pointer]) -> None:
        tokens = self.file.tokens(attribute, self.patch.get(element, attribute))
        kept = [t for t in tokens if self.file.identifier(attribute, t) not in identifiers]
        if kept != tokens:
            self.patch.set(element, attribute, " ".join(kept))

    def keep_as_name(self, element: Element, type: str) -> None:
        if element.name == "ref" and not self.patch.get(element, "type"):
            self.patch.set(element, "type", self.type_words[type] if type else "name")

    def retype(self, element: Element, type: str) -> None:
        if element.name in tei.GENERIC_NAMES:
            if type_in(element.get("type")) or (element.get("ref") and not element.get("type")):
                self.patch.set(element, "type", self.type_words[type])
            return
        parent, children = element.parent, element.elements()
        if element.name in tei.NAMES_IF_LINKED or not (parent and self.file.holds_names(parent)):
            raise Unwritable(f"This <{element.name}> cannot become another kind of name.")
        if element.name == "title" and not all(map(self.file.fits_in_name, children)):
            raise Unwritable("The title holds elements that another kind of name cannot.")
        tag = self._element_for(type)
        if tag.name == "title" and any(map(element.get, _NOT_EVERYWHERE)):
            tag = NewTag("name", {"type": self.type_words[type]})
        self.patch.rename(element, element.prefix + tag.name)
        for attribute, value in (tag.attrs | {"level": ""}).items():
            self.patch.set(element, attribute, value)

    def finish(self) -> None:
        if not self.edits.entry_qids:
            return
        source = self.file.source.text
        held = {
            element: [
                p
                for p in identifier_places(element, source, self.pointers)
                if p[0].scheme == "wikidata"
            ]
            for element in self.file.entries
        }
        model = next(
            (e for places in held.values() for _, e, attribute in places if not attribute), None
        )
        for element, entry in self.file.entries.items():
            own = next(iter(entry.identifiers), None)
            if own is None or own not in self.edits.entry_qids or element.virtual:
                continue
            qid = self.edits.entry_qids[own]
            if any(found.value == qid for found, _, _ in held[element]):
                continue
            for found, holder, attribute in held[element]:
                self._correct(holder, attribute, found, qid)
            if qid and not held[element]:
                self._identify(element, Pointer("wikidata", qid), model)

    def _correct(self, holder: Element, attribute: str, old: Pointer, qid: str | None) -> None:
        source, pattern = self.file.source.text, re.compile(rf"{old.value}\b", re.IGNORECASE)
        if attribute and qid:
            self.patch.set(holder, attribute, pattern.sub(qid, self.patch.get(holder, attribute)))
        elif attribute:
            self._drop_from(holder, attribute, {old})
        elif qid:
            self.patch.replace(
                holder.inner, holder.close, pattern.sub(qid, source[holder.inner : holder.close])
            )
        else:
            self.patch.replace(holder.start - len(self._indent(holder)), holder.end, "")

    def _identify(self, entry: Element, qid: Pointer, model: Element | None) -> None:
        """Give an entry an idno where its content model allows one, else an attribute."""
        children, source = entry.elements(), self.file.source.text
        if entry.name == "place":
            children = [c for c in children if c.name not in ("place", "listPlace")]
        elif entry.name == "org":
            children = entry.elements("head", "orgName", "name", "idno")
        prose = entry.name != "place" and entry.elements("p", "ab")
        if prose or entry.name in ("biblStruct", "biblFull") or entry.end == entry.inner:
            attribute = "corresp" if entry.get("sameAs") else "sameAs"
            self.patch.set(entry, attribute, f"{entry.get(attribute)} {address(qid)}".strip())
            return
        markup = idno(qid, entry.prefix)
        if model:
            attrs = attributes({name: model.get(name) for name in ("type", "subtype")})
            value = re.sub(r"(?i)Q\d+", qid.value, source[model.inner : model.close].strip())
            markup = f"<{entry.prefix}idno{attrs}>{value}</{entry.prefix}idno>"
        if children and entry.name != "bibl":
            self.patch.insert(children[-1].end, self._indent(children[-1]) + markup)
        else:
            self.patch.insert(entry.close if entry.name == "bibl" else entry.inner, markup)

    def _indent(self, element: Element) -> str:
        """The line break and spaces before an element that begins a line."""
        siblings = element.parent.children if element.parent else [element]
        before = siblings[max(siblings.index(element) - 1, 0)]
        if not isinstance(before, Text) or before.value is not None or before.end != element.start:
            return ""
        match = re.search(r"\r?\n[ \t]*\Z", self.file.source.text[before.start : before.end])
        return match[0] if match else ""
