"""The register as the outside world knows it: entries, their identifiers and their mentions."""

import re
from collections import defaultdict

from django.db.models import Count, QuerySet

from annotations.formats.core.records import Pointer
from annotations.models import Identifier, Mention, Project, State
from annotations.models.register import OUTSIDE_SCHEMES

# What neither XML nor BEACON can hold.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
_WEB_ADDRESS = re.compile(r"https?://[^\s/]+/\S+")


def plain(text: str) -> str:
    """On one line."""
    return " ".join(_CONTROLS.sub(" ", text).split())


def linked(project: Project) -> QuerySet[Mention]:
    return project.mentions.filter(state=State.LINKED)


def counts(project: Project) -> dict[int, int]:
    """The number of mentions of each entry that has any."""
    return dict(linked(project).values_list("entity").annotate(n=Count("*")).order_by())


def identifiers(project: Project) -> dict[int, list[Pointer]]:
    """By entry: those that have an address on the web. A deleted Wikidata item is left out."""
    found: dict[int, list[Pointer]] = defaultdict(list)
    rows = Identifier.objects.filter(project=project, scheme__in=OUTSIDE_SCHEMES).order_by("pk")
    for entry, scheme, value in rows.values_list("entity", "scheme", "value"):
        usable = scheme != "uri" or _WEB_ADDRESS.fullmatch(value)
        if usable and (pointer := Pointer(scheme, plain(value))) not in found[entry]:
            found[entry].append(pointer)
    items = project.entities.living().exclude(qid="").filter(qid_deleted=False)
    for entry, qid in items.values_list("pk", "qid"):
        found[entry].append(Pointer("wikidata", qid))
    return found
