"""Finding an entity by hand, in the project's register and then in the knowledge base."""

from collections.abc import Collection
from dataclasses import dataclass

from annotations.models import Project
from annotations.models.limits import MAX_QUERY
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register import entries
from annotations.services.suggestions.suggestions import Candidate
from linking import records
from linking.errors import DelicateError

PAGE = 10
MAX_RESULTS = 1000

IN_REGISTER = "in the register"
UNKNOWN_ITEM = "Not in the knowledge base. Check it on Wikidata before you choose it."


@dataclass(frozen=True)
class Results:
    """A hit's id is a key for decisions.Answer."""

    hits: list[Candidate]
    more: bool = False


def search(
    project: Project, query: str, type: str = "", offset: int = 0, limit: int = PAGE
) -> Results:
    """Search for a name, however unfinished, or for an id or identifier as it is pasted."""
    query = query.strip()
    if len(query) > MAX_QUERY or not 0 <= offset <= MAX_RESULTS:
        raise DelicateError(
            f"A search takes {MAX_QUERY} characters and lists {MAX_RESULTS:,} hits at most."
        )
    if not query:
        return Results([])
    end = offset + limit
    found = entries.matching(project, query, end + 1)
    hits = {entry.key: Candidate.of(entry.record(), reasons=[IN_REGISTER]) for entry in found}
    if qid := records.parse_qid(query):
        return Results((list(hits.values()) or _items(project, qid))[offset:end])
    items = (
        []
        if entries.is_address(query)
        else knowledge_base().search(query, limit=end + 1, type=type)
    )
    for hit in _as_hits(project, items):
        hits.setdefault(hit.id, hit)
    return Results(list(hits.values())[offset:end], more=len(hits) > end)


def on_wikidata(
    project: Project, query: str, page: int = 0
) -> tuple[wikidata.Lookup, list[Candidate]]:
    """Ask a worker to search Wikidata. Call again while the look-up is waiting."""
    lookup = wikidata.look_up(query, project.language, page)
    found = knowledge_base().get(lookup.qids)
    return lookup, _as_hits(project, [found[qid] for qid in lookup.qids if qid in found])


def _items(project: Project, qid: str) -> list[Candidate]:
    if knowledge_base().deletions([qid]):
        raise DelicateError(f"{qid} has been deleted from Wikidata.")
    item = knowledge_base().get([qid]).get(qid) or records.Entity(qid, qid, (), UNKNOWN_ITEM)
    return _as_hits(project, [item])


def _as_hits(project: Project, items: Collection[records.Entity]) -> list[Candidate]:
    known = project.entities.by_key([item.id for item in items])
    return [
        Candidate.of(known[item.id].record(), reasons=[IN_REGISTER])
        if item.id in known
        else Candidate.of(item)
        for item in items
    ]
