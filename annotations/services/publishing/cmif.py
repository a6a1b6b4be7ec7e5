"""The letters' metadata in the Correspondence Metadata Interchange Format, for correspSearch."""

import re
import uuid
from collections.abc import Iterator

from lxml import etree
from lxml.builder import ElementMaker

from annotations.formats.core.pointers import address
from annotations.formats.core.records import Pointer
from annotations.formats.tei import correspondence
from annotations.formats.tei.correspondence import Action, Party
from annotations.models import Document, Entity, Project
from annotations.models.publishing import Publication
from annotations.services.publishing import links, publication
from annotations.services.publishing.sources import parsed
from annotations.services.register.lookup import Lookup
from linking.progress import Progress

FILE = "cmif.xml"
LICENCE = "https://creativecommons.org/licenses/by/4.0/"
TERMS = "https://lod.academy/cmif/vocab/terms#"
MENTIONS = {"PER": "mentionsPerson", "LOC": "mentionsPlace"}
ELEMENTS = {"PER": "persName", "ORG": "orgName", "LOC": "placeName"}
# The authority files that the format names, in order of preference. Wikidata is the last resort.
_AGENTS = ("d-nb.info", "viaf.org", "bnf.fr", "id.loc.gov", "ndl.go.jp", "wikidata.org")
_PLACES = ("geonames.org", "wikidata.org")
_TEI = "http://www.tei-c.org/ns/1.0"
_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"

E = ElementMaker(namespace=_TEI, nsmap={None: _TEI})


def files(project: Project, notes: list[str], progress: Progress) -> Iterator[tuple[str, bytes]]:
    about = publication.of(project)
    # The same at each export, and beginning with a letter as an xml:id must.
    edition = "c" + str(uuid.uuid5(uuid.NAMESPACE_URL, about.address or project.name))[1:]
    writer, letters, without = _Letters(project, about, edition), [], 0
    found = list(project.documents.order_by("path"))
    for done, document in enumerate(found):
        progress("Reading the letters", done, len(found))
        described = writer.describe(document)
        letters += described
        without += not described
    if without:
        notes.append(f"Documents that are left out, since they have no correspDesc: {without:,}.")
    if not (about.publisher and about.editor and about.address):
        notes.append(
            "correspSearch needs a publisher, a contact person and the file's address. Give them "
            "under Export, Publication details."
        )
    header = E.teiHeader(_description(project, about, edition), E.profileDesc(*letters))
    root = E.TEI(header, E.text(E.body(E.p())))
    yield FILE, etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def _description(project: Project, about: Publication, edition: str) -> etree._Element:
    name = links.plain(project.name)
    contact: list[str | etree._Element] = [" ", E.email(about.email)] if about.email else []
    terms = "This file is licensed under the terms of the Creative Commons License CC-BY 4.0"
    return E.fileDesc(
        E.titleStmt(
            E.title(f"Letters of {name}"), E.editor(links.plain(about.editor) or name, *contact)
        ),
        E.publicationStmt(
            E.publisher(links.plain(about.publisher) or name),
            E.idno(links.plain(publication.file_address(about, FILE)), type="url"),
            E.date(when=publication.last_change(project).isoformat(timespec="seconds")),
            E.availability(E.licence(terms, target=LICENCE)),
        ),
        E.sourceDesc(
            E.bibl(links.plain(about.citation) or name, {"type": "online", _XML_ID: edition})
        ),
    )


class _Letters:
    def __init__(self, project: Project, about: Publication, edition: str) -> None:
        self.project, self.about, self.edition = project, about, edition
        self.identifiers = links.identifiers(project)

    def describe(self, document: Document) -> list[etree._Element]:
        file = parsed(document, "correspDesc")
        letters = correspondence.read_letters(file) if file else []
        if not letters:
            return []
        pointers = [p for letter in letters for a in letter for x in a.parties for p in x.pointers]
        lookup = Lookup(self.project, document.path, pointers)
        attributes = {
            "key": publication.stem(document.path),
            "ref": publication.document_address(self.about, document.path),
            "source": f"#{self.edition}",
        }
        described = [
            E.correspDesc(
                {name: links.plain(value) for name, value in attributes.items() if value},
                *(self._action(action, lookup) for action in letter),
            )
            for letter in letters
        ]
        # Of a file with several letters, its date and its names belong to none in particular.
        if len(described) == 1:
            if document.date_fixed:
                _redate(described[0], document)
            if mentioned := self._mentioned(document):
                described[0].append(E.note(*mentioned))
        return described

    def _action(self, action: Action, lookup: Lookup) -> etree._Element:
        names = [
            name
            for party in action.parties
            if (name := self._name(party, lookup.entry(party.pointers, party.type, party.name)))
            is not None
        ]
        if all(etree.QName(name).localname == "placeName" for name in names):
            names.insert(0, E.persName("Unknown"))
        dates = [E.date(action.date)] if action.date else []
        return E.correspAction(*names, *dates, type=action.type)

    def _name(self, party: Party, entry: Entity | None) -> etree._Element | None:
        """The register's identifiers come before the header's, since editors correct those."""
        type = party.type or (entry.type if entry and entry.type in ELEMENTS else "PER")
        ref = _best(self.identifiers[entry.pk] if entry else list(party.pointers), type)
        words = links.plain(party.name or (entry.label if entry else ""))
        return E(ELEMENTS[type], words, {"ref": ref} if ref else {}) if words else None

    def _mentioned(self, document: Document) -> list[etree._Element]:
        named = document.mentions.filter(entity__type__in=MENTIONS).order_by("start")
        entries = dict.fromkeys(named.values_list("entity", "entity__type", "entity__label"))
        return [
            E.ref(links.plain(label), type=TERMS + MENTIONS[type], target=target)
            for pk, type, label in entries
            if (target := _best(self.identifiers[pk], type))
        ]


def _best(pointers: list[Pointer], type: str) -> str:
    addresses = [
        f"https://www.geonames.org/{p.value}" if p.scheme == "geonames" else address(p)
        for p in pointers
    ]
    for host in _PLACES if type == "LOC" else _AGENTS:
        for found in addresses:
            if re.match(rf"https?://([\w.]+\.)?{re.escape(host)}/", found):
                return found
    return ""


def _redate(letter: etree._Element, document: Document) -> None:
    """A date that a lead has corrected takes the place of the header's."""
    sent = next(action for action in letter if action.get("type") == "sent")
    for date in sent.findall(f"{{{_TEI}}}date"):
        sent.remove(date)
    if attributes := correspondence.range_attributes(document.date, document.date_end):
        sent.append(E.date(attributes))
