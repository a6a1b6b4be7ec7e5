"""The review desk with 100,000 mentions: each page and answer, and a key press in Chromium."""

import statistics
from collections.abc import Callable
from typing import Any

from lxml import html

from benchmarks.common import p95_ms, start_django
from benchmarks.support import browser

PRESSES = 30
# From the key going down to the first frame that shows the next form.
TIME_A_KEY = """() => { window.took = new Promise((done) => {
  let pressed;
  addEventListener("keydown", (key) => (pressed = key.timeStamp), { once: true, capture: true });
  document.getElementById("desk").addEventListener("htmx:afterSettle",
    () => requestAnimationFrame(() => done(performance.now() - pressed)), { once: true });
}) }"""


def run(scale: int) -> dict[str, float | str]:
    start_django()
    from django.test import Client

    import delicate_web.wsgi  # noqa: F401  (as the server loads it)
    from benchmarks.support import large_project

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
            data["answer"] = form.xpath(f".//button[starts-with(@value, '{verb}')]/@value")[:1]
            forms.append(client.post(form.action, data, headers={"HX-Request": "true"}))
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
        "undo 25 in a group": answer("group/", "undo:"),
    }


def in_chromium(project: Any, user: Any) -> dict[str, float | str]:
    if not browser.chromium():
        return {"key to next mention": "not measured: Chromium is not on PATH"}
    figures: dict[str, float | str] = {}
    with browser.logged_in(user) as page:
        for name, address in [("mention", "queue/"), ("25 lines", "group/")]:
            page.goto(f"/p/{project.slug}/review/{address}")
            times = []
            for _ in range(PRESSES):
                page.evaluate(TIME_A_KEY)
                page.keyboard.press("Enter")
                times.append(page.evaluate("window.took"))
            figures[f"key to next {name}, median ms"] = statistics.median(times)
            figures[f"key to next {name}, p95 ms"] = statistics.quantiles(times, n=20)[-1]
    return figures
