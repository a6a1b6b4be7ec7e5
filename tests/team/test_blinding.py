"""A first answer is hidden, on every page, from whoever is asked for a second opinion."""

import re

import pytest

from annotations.models import Decision, Mention
from annotations.services.quality import audit, double_review
from tests.api.test_rest import ROOT
from tests.team import crawling

pytestmark = pytest.mark.usefixtures("items")


@pytest.mark.slow
def test_no_page_shows_a_first_answer_to_someone_who_is_asked(
    client, project, lead, editor, write, decide
):
    """Whatever shows the name must be the same, whichever of two entries it is linked to."""
    [name], others = write("Scrisse a [Zebedeo]."), write("[Giovanni] e [Giorgio]")
    for mention, qid in zip(others, ["Q1", "Q2"], strict=True):
        decide(lead, [mention], qid)
    batch = decide(editor, [name], "Q1")
    audit.draw(lead, project, 2)
    double_review.draw(lead, project, 9)
    client.force_login(lead)
    start = [
        *crawling.addresses(client, project),
        *(f"/p/letters/history/{page}?batch={batch.pk}" for page in ("", "undo/")),
        *(f"/p/letters/history/?entity={e.pk}&mention={name.pk}" for e in project.entities.all()),
        *(f"{search}?q=Zebedeo" for search in ("/p/letters/search/", f"{ROOT}hits/")),
        f"{ROOT}undo/effects/?batch={batch.pk}",
    ]

    def shown(entry, addresses):
        Mention.objects.filter(pk=name.pk).update(entity=entry)
        Decision.objects.filter(mention=name).update(entity=entry, qid=entry.qid)
        about = re.compile(rf'Zebedeo|"mention":{name.pk}\b')
        return {
            address: re.sub(r"\b\w{32,}\b|since=[^\"]*", "", response.text)
            for address, response in crawling.crawl(client, addresses, alike=3)
            if not response.streaming and about.search(response.text)
        }

    def telling(addresses):
        one, other = (shown(entry, addresses) for entry in project.entities.order_by("pk"))
        return {address for address in one | other if one.get(address) != other.get(address)}

    assert telling(start) == set()
    client.post("/p/letters/quality/opinions/decline/")
    assert telling([f"{ROOT}decisions/"]) and telling([f"{ROOT}mentions/"])
