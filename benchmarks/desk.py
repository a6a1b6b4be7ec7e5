"""The review desk with 100,000 mentions: each page and answer, and a key press in Chromium."""

import os
import shutil
import statistics
import threading
from collections.abc import Callable
from typing import Any

from lxml import html

from benchmarks.common import p95_ms, start_django

PRESSES = 30
# From the key going down to the first frame that shows the next form.
TIME_A_KEY = """() => { window.took = new Promise((done) => {
  let pressed;
  addEventListener("keydown", (event) => (pressed = event.timeStamp), { once: true, capture: true });
  document.getElementById("desk").addEventListener("htmx:afterSettle",
    () => requestAnimationFrame(() => done(performance.now() - pressed)), { once: true });
}) }"""


def run(scale: int) -> dict[str, float | str]:
    start_django()
    from django.test import Client

    from benchmarks.support import large_project

    project, lead = large_project.build(100_000 * scale)
    client = Client(HTTP_HOST="localhost")
    client.force_login(lead)
    return measure(project, client) | in_chromium(project, client)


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


def in_chromium(project: Any, client: Any) -> dict[str, float | str]:
    from playwright.sync_api import sync_playwright
    from waitress import create_server

    from delicate_web.wsgi import application

    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not chromium:
        return {"key to next mention": "not measured: Chromium is not on PATH"}
    server = create_server(application, host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    site = f"http://127.0.0.1:{server.effective_port}"
    figures: dict[str, float | str] = {}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        session = client.cookies["sessionid"].value
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": site}])
        for name, address in [("mention", "queue/"), ("25 lines", "group/")]:
            page.goto(f"{site}/p/{project.slug}/review/{address}")
            times = []
            for _ in range(PRESSES):
                page.evaluate(TIME_A_KEY)
                page.keyboard.press("Enter")
                times.append(page.evaluate("window.took"))
            figures[f"key to next {name}, median ms"] = statistics.median(times)
            figures[f"key to next {name}, p95 ms"] = statistics.quantiles(times, n=20)[-1]
    return figures
