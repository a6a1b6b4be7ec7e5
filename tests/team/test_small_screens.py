"""No page scrolls sideways on a tablet or a phone."""

import pytest
from django.urls import resolve

from tests.accessibility import logged_in_page
from tests.team import crawling
from tests.team.test_every_page import (  # noqa: F401
    answers_of_every_kind,
    everything,
    opinions_of_every_kind,
)


@pytest.mark.slow
@pytest.mark.usefixtures("items", "everything")
def test_every_page_fits(browser, live_server, client, project, lead):
    page = logged_in_page(browser, live_server, client, lead)
    start = [a for a in crawling.addresses(client, project) if not a.startswith("/api/")]
    whole = [
        (len(response.content), address)
        for address, response in crawling.crawl(client, start, alike=0)
        if not response.streaming and response.content.startswith(b"<!doctype")
    ]
    fullest = {resolve(address).url_name: address for _, address in sorted(whole)}
    assert fullest.keys() >= {"review-group", "entity", "history", "model"}
    too_wide = []
    for address in fullest.values():
        page.goto(address)
        for width in (768, 390):
            page.set_viewport_size({"width": width, "height": 800})
            if page.evaluate("document.documentElement.scrollWidth") > width:
                too_wide.append((address, width))
    page.context.close()
    assert not too_wide
