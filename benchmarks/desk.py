"""The review desk with 100,000 mentions: each page and answer, and a key press in Chromium."""

import os
import statistics
import time
from collections.abc import Callable
from typing import Any

from django.db.models import Count
from lxml import html

from benchmarks.common import p95_ms, start_django
from tests.support import browser
from tests.support.installation import Installation

PRESSES = 60
READING_SECONDS = 0.7
# From the key going down until the reply to its save has been drawn.
TIME_A_KEY = """() => {
  let pressed;
  addEventListener("keydown", (key) => (pressed = key.timeStamp), { once: true, capture: true });
  window.took = new Promise((done) => document.addEventListener("desk:shown", () => {
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - pressed)));
  }, { once: true }));
}"""


def run(scale: int) -> dict[str, float | str]:
    start_django()
    from django.test import Client

    import delicate_web.wsgi  # noqa: F401  (as the server loads it)
    from tests.support import large_project

    project, lead = large_project.build(100_000 * scale)
    client = Client(HTTP_HOST="localhost")
    client.force_login(lead)
    return measure(project, client) | in_chromium(project, lead)


def measure(project: Any, client: Any) -> dict[str, float | str]:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    figures: dict[str, float | str] = {}
    for name, request in requests(project, client).items():
        figures[f"{name}, p95 ms"] = p95_ms(request)
        with CaptureQueriesContext(connection) as queries:
            request()
        figures[f"{name}, queries"] = len(queries)
    return figures


def requests(project: Any, client: Any) -> dict[str, Callable[[], object]]:
    desk = f"/p/{project.slug}/review/"
    waiting = project.mentions.filter(state="open").order_by("pk").first()

    def get(address: str) -> Callable[[], Any]:
        def fetch() -> Any:
            response = client.get(desk + address)
            assert response.status_code == 200, address
            return response

        return fetch

    def answer(address: str, verb: str) -> Callable[[], None]:
        """Press the first button with that verb, on the form that the last press returned."""
        forms = []

        def post() -> None:
            page = forms.pop() if forms else get(address)()
            form = html.fromstring(page.text).find_class("desk")[0]
            data: dict[str, list[str]] = {}
            for name, value in form.form_values():
                data.setdefault(name, []).append(value)
            button = form.xpath(f".//button[starts-with(@value, '{verb}')]")[0]
            data["answer"] = [button.get("value")]
            action = button.get("formaction", form.action)
            forms.append(client.post(action, data, follow=True, headers={"HX-Request": "true"}))
            assert forms[0].status_code == 200, address

        return post

    filters = "?first_year=1805&last_year=1835&type=PER"
    document = f"documents/{waiting.document_id}/"
    return {
        "list of groups": get(""),
        "list of groups, filtered": get(filters),
        "largest group": get("group/"),
        "queue, most useful": get("queue/"),
        "queue, most certain and filtered": get(f"queue/{filters}&order=certain"),
        "one mention": get(f"mentions/{waiting.pk}/"),
        "document": get(document),
        "search": get(f"search/?q={waiting.surface[:4]}"),
        "accept in the queue": answer("queue/", "link:"),
        "accept in a document": answer(document, "link:"),
        "accept 25 in a group": answer("group/", "link:"),
        "undo 25 in a group": answer("group/", "undo"),
    }


def in_chromium(project: Any, user: Any) -> dict[str, float | str]:
    """Against `serve`, whose workers score again after each answer, as they do in use."""
    from django.conf import settings

    site = Installation(settings.DELICATE_HOME, settings.DELICATE_KB, embedded=True)
    site.env["DATABASE_URL"] = os.environ.get("DATABASE_URL", "")
    figures: dict[str, float | str] = {}
    waiting = project.mentions.filter(state="open").values_list("document").annotate(n=Count("pk"))
    documents = (f"documents/{pk}/" for pk, _ in list(waiting.order_by("-n", "-document")))
    with site, browser.logged_in(user, site.address) as page:
        site.start()
        for name, address in [
            ("the queue", "queue/"),
            ("a large group", "group/"),
            ("small groups", "group/?first_year=1805&last_year=1805"),
            ("a document", None),
        ]:
            times = []
            for press in range(PRESSES):
                if not press or (not address and press % 10 == 0):
                    page.goto(f"/p/{project.slug}/review/{address or next(documents)}")
                time.sleep(READING_SECONDS)
                page.evaluate(TIME_A_KEY)
                page.keyboard.press("1")
                times.append(page.evaluate("window.took"))
            median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
            figures[f"{name}, key to saved and next, median and p95 ms"] = (
                f"{median:.0f}, {p95:.0f}"
            )
    assert not project.jobs.filter(status="failed").exists()
    rescored = project.mentions.filter(suggestion__batch__gt=project.followed_batch).count()
    return figures | {"mentions scored again meanwhile": rescored}
