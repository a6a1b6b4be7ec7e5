"""Every API list, and a project's overview, model and activity pages, with 100,000 mentions."""

from typing import Any

from benchmarks.common import p95_ms, start_django

LISTS = (
    *("audits", "batches", "decisions", "disagreements", "documents", "double-review"),
    *("entities", "entity-changes", "groups", "invitations", "jobs", "members", "mentions"),
    *("models", "readings", "standing"),
)


def run(scale: int) -> dict[str, float | str]:
    start_django()
    from django.test import Client

    from tests.support import large_project

    project, lead = large_project.build(100_000 * scale, decided=0.5)
    client = Client(HTTP_HOST="localhost")
    client.force_login(lead)
    return measure(project, client)


def measure(project: Any, client: Any, repeats: int = 20) -> dict[str, float | str]:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    figures: dict[str, float | str] = {}
    for name, address in addresses(project).items():

        def fetch(address: str = address) -> None:
            assert client.get(address).status_code == 200, address

        figures[f"{name}, p95 ms"] = p95_ms(fetch, repeats)
        with CaptureQueriesContext(connection) as queries:
            fetch()
        figures[f"{name}, queries"] = len(queries)
    return figures


def addresses(project: Any) -> dict[str, str]:
    linked = project.mentions.filter(state="linked").order_by("pk").first()
    person = linked.decision.batch.username
    lists = {name: f"{name}/" for name in LISTS} | {
        "mentions, last page": "mentions/?page=last",
        "mentions, open": "mentions/?state=open",
        "mentions, filtered": "mentions/?status=validated&type=PER&first_year=1805&last_year=1835",
        "mentions of a document": f"mentions/?document={linked.document_id}",
        "mentions of an entity": f"mentions/?entity={linked.entity_id}",
        "mentions, most useful": "mentions/?order=useful",
        "mentions, most certain": "mentions/?order=certain",
        "decisions, last page": "decisions/?page=last",
        "decisions of a person": f"decisions/?person={person}",
        "decisions in a document": f"decisions/?document={linked.document_id}",
        "batches of an entity": f"batches/?entity={linked.entity_id}",
        "documents, searched": "documents/?q=letter+1",
        "entities, searched": f"entities/?q={linked.surface[:4]}",
        "entities without mentions": "entities/?show=unused",
    }
    pages = {"overview": "", "model": "model/", "activity": "activity/"}
    return (
        {"projects": "/api/projects/"}
        | {name: f"/api/projects/{project.slug}/{rest}" for name, rest in lists.items()}
        | {f"{name} page": f"/p/{project.slug}/{rest}" for name, rest in pages.items()}
    )
