"""Writes links and types into HTML, in the page's own vocabulary."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

from annotations.formats.core.entity_types import USUAL_WORDS, local_name, type_word
from annotations.formats.core.markup import Element, Patch, attributes
from annotations.formats.core.markup_file import NewTag, Piece, Tag, TagWriter
from annotations.formats.core.pointers import address, bare, is_answer, qid_of
from annotations.formats.core.records import Change, Edits, Entry, Pointer
from annotations.formats.html.rdfa import Statement
from annotations.formats.html.reader import LINK_ATTRIBUTES, SAME_AS, HtmlFile

# These prefixes need no declaration in RDFa 1.1.
_REFERS = "dcterms:references"
_CLASSES = {
    "PER": "foaf:Person",
    "LOC": "dcterms:Location",
    "ORG": "foaf:Organization",
    "WORK": "schema:CreativeWork",
}
_SCHEMA_CLASSES = {"PER": "Person", "LOC": "Place", "ORG": "Organization", "WORK": "CreativeWork"}


def declaration(
    subject: str, entry: Entry, type_term: str = "", same_as: str = "owl:sameAs", path: str = ""
) -> str:
    """The meta elements that say what an entity is."""
    rows = [{"typeof": type_term or _CLASSES[entry.type]}] if entry.type in _CLASSES else []
    literals = [("rdfs:label", entry.label), *(("skos:altLabel", alias) for alias in entry.aliases)]
    rows += [{"property": name, "content": value} for name, value in literals if value]
    others = [i for i in entry.identifiers if i.scheme == "wikidata" or address(i, path) != subject]
    rows += [{"property": same_as, "resource": address(i, path)} for i in others]
    return "".join(f"<meta{attributes({'about': subject} | row)}/>" for row in rows)


def _own_type(type: str) -> dict[str, str]:
    """The attribute for a type that no vocabulary has a class for."""
    return {"data-type": type} if type and type not in USUAL_WORDS else {}


def reference(link: Pointer, path: str = "") -> dict[str, str]:
    """The attributes by which an element states its link in RDFa."""
    return {"property": _REFERS, "resource": address(link, path)}


class _PageWriter(TagWriter):
    def __init__(self, page: HtmlFile, patch: Patch, edits: Edits) -> None:
        super().__init__(page, patch, edits)
        self.page = page
        self.models: dict[str, Element] = {}
        """For each type, a name of the page that new ones can follow. "" is a name of any type."""
        for tag in sorted(page.tags.values(), key=self.rank):
            self.models.setdefault(tag.name.type, tag.parts[0])
            self.models.setdefault("", tag.parts[0])

    def rank(self, tag: Tag) -> int:
        return not tag.name.pointers

    def term(self, attribute: str, terms: str, type: str) -> str:
        """Classes or RDF types, with the one that names a type changed to another."""
        old, type = type_word(terms)[0], type if type in USUAL_WORDS else ""
        if not old:
            return terms
        new = type_word(self.models[type].get(attribute))[0] if type and type in self.models else ""
        if type and not new and attribute == "class":
            new = USUAL_WORDS[type].capitalize() if old[0].isupper() else USUAL_WORDS[type]
        elif type and not new:
            stem = old[: -len(local_name(old))]
            new = stem + _SCHEMA_CLASSES[type] if not stem or "schema" in stem else _CLASSES[type]
        return " ".join(filter(None, (new if term == old else term for term in terms.split())))

    def classes(self, model: Element | None, type: str) -> str:
        terms = model.get("class").split() if model else []
        kept = " ".join(t for t in terms if t == "mention" or type_word(t)[0])
        return (
            self.term("class", kept if type_word(kept)[0] else "mention person", type) or "mention"
        )

    def retype(self, element: Element, change: Change) -> None:
        type, own = change.type, _own_type(change.type)
        self.patch.set(element, "data-type", own.get("data-type", ""))
        type = "" if own else type
        typing = [a for a in ("class", "typeof", "itemtype") if type_word(element.get(a))[0]]
        for attribute in typing:
            self.patch.set(element, attribute, self.term(attribute, element.get(attribute), type))
        classes, word = self.patch.get(element, "class"), USUAL_WORDS.get(type, "mention")
        if (own or not typing) and word not in classes.split():
            self.patch.set(element, "class", f"{classes} {word}".strip())

    def keep_as_name(self, element: Element, type: str) -> None:
        classes = self.patch.get(element, "class")
        marks = f"{classes} {element.get('typeof')} {element.get('itemtype')}"
        if not type_word(marks)[0] and (type or "mention" not in classes.split()):
            self.patch.set(
                element, "class", f"{classes} {USUAL_WORDS.get(type, 'mention')}".strip()
            )

    def drop(self, element: Element, identifiers: set[Pointer]) -> None:
        for identifier, place in self.page.places[element]:
            if identifier not in identifiers:
                continue
            if place.element is not element:
                self.retract(place)
                continue
            tokens = self.page.tokens(place.attribute, self.patch.get(element, place.attribute))
            kept = [t for t in tokens if self.page.identifier(place.attribute, t) != identifier]
            self.patch.set(element, place.attribute, " ".join(kept) if kept != tokens else "")

    def retract(self, statement: Statement) -> None:
        element = statement.element
        if not element.children and "typeof" not in element.attrs:
            self.patch.replace(element.start, element.end, "")
            return
        for attribute in (statement.attribute, "property", "rel", "itemprop"):
            self.patch.set(element, attribute, "")


class LinkWriter(_PageWriter):
    """For pages whose names are links or classed spans. A new link is also stated in RDFa."""

    _tagged_until = 0

    @cached_property
    def _wikidata_link(self) -> tuple[str, str] | None:
        """What stands before the QID in the page's own links, and in which attribute."""
        found = Counter(
            (token.removesuffix(link.value), attribute)
            for places in self.page.places.values()
            for link, (element, attribute) in places
            if link.scheme == "wikidata" and attribute in LINK_ATTRIBUTES
            for token in element.get(attribute).split()
            if token.endswith(link.value)
        )
        return found.most_common(1)[0][0] if found else None

    def _attributes(
        self, link: Pointer, get: Callable[[str], str | None], anchor: bool
    ) -> dict[str, str]:
        """The attributes that give an element another link. Only an `anchor` may gain an href."""
        if bare(link) and not get("data-key"):
            return {"data-key": bare(link)}
        attrs, full = {}, address(link, self.pointers.path)
        if link.scheme == "wikidata" and self._wikidata_link:
            stem, attribute = self._wikidata_link
            token = stem + link.value
            if attribute != "href" or (anchor and not get("href")):
                attrs[attribute] = f"{get(attribute) or ''} {token}".strip()
        if not get("resource") and not get("property"):
            attrs |= reference(link, self.pointers.path)
        return attrs or {"data-sameas": f"{get('data-sameas') or ''} {full}".strip()}

    def add(self, element: Element, identifier: Pointer, change: Change) -> bool:
        anchor = element.name == "a" or "href" in element.attrs
        for name, value in self._attributes(
            identifier, partial(self.patch.get, element), anchor
        ).items():
            self.patch.set(element, name, value)
        return True

    def drop(self, element: Element, identifiers: set[Pointer]) -> None:
        super().drop(element, identifiers)
        if element.get("resource") and not self.patch.get(element, "resource"):
            self.patch.set(element, "property", "")

    def new_tags(self, change: Change, pieces: list[Piece]) -> list[NewTag]:
        # A link cannot stand in another, nor hold one. Changes come in reading order.
        anchor = change.start >= self._tagged_until and not any(
            re.search(r"(?i)<a\b", self.page.source.text[piece.start : piece.end])
            or any(outer.name == "a" for outer in piece.parent.lineage())
            for piece in pieces
        )
        self._tagged_until = max(self._tagged_until, change.end)
        attrs = {"class": self.classes(self.models.get(""), change.type)} | _own_type(change.type)
        for link in change.add:
            attrs |= self._attributes(link, attrs.get, anchor)
        return [NewTag("a" if "href" in attrs else "span", attrs | self.signature(change))]


class RdfaWriter(_PageWriter):
    def __init__(self, page: HtmlFile, patch: Patch, edits: Edits) -> None:
        super().__init__(page, patch, edits)
        self.graph = page.graph
        self.declared: dict[Pointer, Entry] = {}
        """The page's entities by their own address, as they will be once written."""
        self.by_qid: dict[Pointer, Pointer] = {}
        for entry in page.entries.values():
            own = entry.identifiers[0]
            if own in edits.entry_qids and own.scheme != "wikidata":
                qid = edits.entry_qids[own]
                kept = [i for i in entry.identifiers if i.scheme != "wikidata"]
                entry = replace(
                    entry, identifiers=(*kept, *([Pointer("wikidata", qid)] if qid else []))
                )
            self._remember(entry)
        self.known = {i: entry for entry in reversed(edits.entries) for i in entry.identifiers}
        self.metas = [e for e in self.graph.about if e.name in ("meta", "link") and e.get("about")]
        self.last_meta = {self.graph.expand(meta.get("about")): meta for meta in self.metas}
        self.type_terms = {type_word(m.get("typeof"))[1]: m.get("typeof") for m in self.metas[::-1]}
        used = (meta.get("property") for meta in self.metas)
        self.same_as = next(
            (p for p in used if ":" in p and local_name(p) in SAME_AS), "owl:sameAs"
        )
        self.new_declarations: list[str] = []
        self.addresses = set(self.graph.statements) | {f"#{id}" for id in self.graph.ids}
        self.number = len(page.tags)

    def _remember(self, entry: Entry) -> None:
        self.declared[entry.identifiers[0]] = entry
        if qid := qid_of(entry.identifiers):
            self.by_qid.setdefault(qid, entry.identifiers[0])

    def rank(self, tag: Tag) -> int:
        return not self._shows_a_link(tag.parts[0])

    def _shows_a_link(self, element: Element) -> bool:
        """Whether the name has an RDFa link, and so can be the model for new ones."""
        places = self.page.places[element]
        return element in self.page.graph.about and any(
            p.attribute != "data-key" for _, p in places
        )

    def _leads_to(self, pointer: Pointer) -> tuple[Pointer, ...]:
        return self.declared[pointer].identifiers if pointer in self.declared else (pointer,)

    def holders(self, tag: Tag, identifier: Pointer) -> set[Pointer]:
        return {p for p in tag.name.pointers if identifier in self._leads_to(p)}

    def superseded(self, tag: Tag, answer: Pointer) -> set[Pointer]:
        return {
            pointer
            for pointer in set(tag.name.pointers) - self.holders(tag, answer)
            if any(map(is_answer, self._leads_to(pointer)))
        }

    def _resource(self, identifier: Pointer, change: Change) -> str:
        """What a name should point at. A page that declares its entities gets a new one."""
        if self.page.tags:
            identifier = self.by_qid.get(identifier, identifier)
        if subject := self.page.subjects.get(identifier):
            labelled = self.graph.find(subject, "label")
            if labelled or identifier in self.declared or identifier not in self.known:
                return subject
        resource = address(identifier, self.pointers.path)
        inline = "" in self.models and not self.metas and identifier.scheme == "wikidata"
        # A pointer that leads nowhere gets no entry of our making.
        unknown = identifier.scheme in ("local", "file") and identifier not in self.known
        if not any((inline, unknown, identifier in self.declared, bare(identifier))):
            surface = self.page.reading.text[change.start : change.end]
            entry = self.known.get(identifier) or Entry((), surface, change.type)
            qid = qid_of(entry.identifiers)
            entry = replace(
                entry,
                identifiers=tuple(dict.fromkeys(filter(None, (identifier, qid)))),
                type=entry.type or change.type,
            )
            self.declared[identifier] = entry
            term = self.type_terms.get(entry.type, "")
            self.new_declarations.append(
                declaration(resource, entry, term, self.same_as, self.pointers.path)
            )
        return resource

    def drop(self, element: Element, identifiers: set[Pointer]) -> None:
        super().drop(element, identifiers)
        # With no resource, the property would state that the name's words are what it refers to.
        if (
            element.get("resource")
            and not self.patch.get(element, "resource")
            and element.get("about")
        ):
            self.patch.set(element, "property", "")
            if "mention" not in (classes := self.patch.get(element, "class")):
                self.patch.set(element, "class", f"mention {classes}".strip())

    def add(self, element: Element, identifier: Pointer, change: Change) -> bool:
        if bare(identifier) and not self.patch.get(element, "data-key"):
            self.patch.set(element, "data-key", bare(identifier))
            return True
        places = [p.attribute for _, p in self.page.places[element] if p.element is element]
        attribute = next((a for a in places if a in ("resource", "about", "itemid", "href")), "")
        if self.patch.get(element, attribute or "resource"):
            return False
        if attribute:
            restored = {"property": element.get("property"), "class": element.get("class")}
            for name, value in restored.items():
                if (
                    name == "property"
                    or self.patch.get(element, name) == f"mention {value}".strip()
                ):
                    self.patch.set(element, name, value)
        elif not element.get("property") and not element.get("rel"):
            for name, value in self._frame(change.type, element).items():
                if name in ("about", "property", "rel") and not element.get(name):
                    self.patch.set(element, name, value)
        self.patch.set(element, attribute or "resource", self._resource(identifier, change))
        return True

    def _frame(self, type: str, parent: Element) -> dict[str, str]:
        """A name's attributes as this page writes them, with "" where its pointer goes."""
        model = self.models.get(type) or self.models.get("")
        if model and not self._shows_a_link(model):
            model = self.models[""]
        if not model or not self._shows_a_link(model) or "itemtype" in model.attrs:
            about, classes = self._new_address("#name-"), self.classes(model, type)
            return {"about": about, "class": classes, "property": _REFERS, "resource": ""}
        vocabulary, here = (
            next((e.get("vocab") for e in start.lineage() if e.get("vocab")), "")
            for start in (model, parent)
        )
        frame = {name: model.get(name) for name in ("property", "rel", "typeof")}
        frame["typeof"] = self.term("typeof", frame["typeof"], type)
        if vocabulary != here:
            frame = {
                name: " ".join(t if ":" in t else vocabulary + t for t in terms.split())
                for name, terms in frame.items()
            }
        if type_word(model.get("class"))[0] or not type_word(frame["typeof"])[0]:
            frame["class"] = self.classes(model, type)
        return self._addressed(frame, model)

    def _addressed(self, frame: dict[str, str], model: Element) -> dict[str, str]:
        if self.graph.expand(model.get("about")) == self.graph.about[model]:
            return frame | {"about": ""}
        if numbered := re.fullmatch(r"(.+?)\d+", model.get("about")):
            frame = {"about": self._new_address(numbered[1])} | frame
            if model.get("id") and model.get("about").endswith(model.get("id")):
                frame["id"] = frame["about"][len(model.get("about")) - len(model.get("id")) :]
        elif model.get("about"):
            frame["about"] = model.get("about")
        return frame | {"resource": ""}

    def _new_address(self, stem: str) -> str:
        while True:
            self.number += 1
            new = f"{stem}{self.number}"
            if not {self.graph.expand(new), "#" + re.split("[/#]", new)[-1]} & self.addresses:
                return new

    def new_tags(self, change: Change, pieces: list[Piece]) -> list[NewTag]:
        """An element has one resource, so each link gets a span."""
        tags = []
        key = next((link for link in change.add if bare(link)), None)
        for link in [link for link in change.add if link != key]:
            frame = self._frame(change.type, pieces[0].parent)
            frame["resource" if "resource" in frame else "about"] = self._resource(link, change)
            tags.append(NewTag("span", frame | self.signature(change)))
        if not tags:
            classes = self.classes(self.models.get(change.type) or self.models.get(""), change.type)
            tags.append(NewTag("span", {"class": classes} | self.signature(change)))
        if key:
            tags[0].attrs["data-key"] = bare(key)
        if own := _own_type(change.type):
            for tag in tags:
                tag.attrs |= own | {"class": "mention"}
        return tags

    def finish(self) -> None:
        for subject, entry in self.page.entries.items():
            old, new = qid_of(entry.identifiers), qid_of(self._leads_to(entry.identifiers[0]))
            if old == new:
                continue
            for place in self.graph.find(subject, *SAME_AS):
                found = self.pointers.parse(self.graph.value(place))
                if found and found.scheme == "wikidata" and new:
                    for attribute in {place.attribute, "content"}:
                        value = re.sub(r"(?i)\bQ\d+", new.value, place.element.get(attribute))
                        self.patch.set(place.element, attribute, value)
                elif found and found.scheme == "wikidata":
                    self.retract(place)
            if new and not old:
                link = {"about": subject, "property": self.same_as, "resource": address(new)}
                last = self.last_meta.get(subject)
                at = last.end if last else self._declaration_place
                self.patch.insert(at, f"<meta{attributes(link)}/>")
        if self.new_declarations:
            self.patch.insert(self._declaration_place, "".join(self.new_declarations))

    @cached_property
    def _declaration_place(self) -> int:
        """After the page's first group of declarations, else at the end of its head."""
        if self.metas:
            return [meta for meta in self.metas if meta.parent is self.metas[0].parent][-1].end
        heads = [*self.page.root.descendants("head"), *self.page.root.descendants("body")]
        return heads[0].close if heads else len(self.page.source.text)
