"""Hits as concordance lines."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User

from annotations.models import Document, DocumentVersion, Mention, Project
from annotations.models.mentions import UNDECIDED
from annotations.services.quality import blinding
from annotations.services.review import concordance
from annotations.services.search.hits import Hit
from annotations.services.search.tagging import Place

CONTEXT = 110


@dataclass(frozen=True)
class Line:
    mention: Mention
    """The name that covers the hit, or else an unsaved one for the hit's own words."""
    before: str
    after: str
    place: Place
    tagged: bool
    reason: str

    @property
    def stored(self) -> Mention | None:
        return self.mention if self.mention.pk else None

    @property
    def answered(self) -> bool:
        return self.mention.state not in UNDECIDED

    @property
    def value(self) -> str:
        """Its place, for a form."""
        return ":".join(str(number) for number in self.place if number is not None)


def lines(user: User, project: Project, hits: Sequence[Hit]) -> list[Line]:
    """Leaves out the names on which this person is asked for a blind second opinion."""
    hidden = blinding.hidden_mentions(user, project)
    documents = Document.objects.in_bulk({hit.document for hit in hits})
    covering = [name.pk for hit in hits if (name := hit.covering)]
    names = Mention.objects.select_related("entity").in_bulk(covering)
    by_document: dict[int, list[Hit]] = {}
    for hit in hits:
        current = hit.document in documents and documents[hit.document].current_id == hit.version
        if current and not any(name.pk in hidden for name in hit.names):
            by_document.setdefault(hit.document, []).append(hit)
    versions = DocumentVersion.objects.filter(
        pk__in=[some[0].version for some in by_document.values()]
    )
    found: dict[int, Line] = {}
    for document, number, text in versions.values_list("document", "number", "text").iterator(20):
        for hit in by_document[document]:
            name = hit.covering
            mention = (name and names.get(name.pk)) or Mention().place(text, hit.start, hit.end)
            mention.document = documents[document]
            revision = mention.revision if mention.pk else None
            place = Place(document, number, mention.start, mention.end, revision)
            context = concordance.around(text, mention.start, mention.end, CONTEXT)
            before, after = (words.replace("\n", " ") for words in context)
            found[id(hit)] = Line(mention, before, after, place, hit.tagged, hit.reason)
    # Two hits within one name make one line.
    return list({line.place: line for hit in hits if (line := found.get(id(hit)))}.values())
