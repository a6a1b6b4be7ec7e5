"""Chromium, for the benchmarks, the tests and the screenshots."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
ABSENT = "Chromium is not on PATH; set CHROMIUM to its location"


@contextmanager
def chromium() -> Iterator[Browser]:
    if not CHROMIUM:
        raise SystemExit(ABSENT)
    quiet = ["--disable-background-networking", "--disable-component-update"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=quiet) as browser,
    ):
        yield browser


@contextmanager
def logged_in(user: Any, address: str) -> Iterator[Page]:
    """A page of a server that shares this process's database."""
    from django.test import Client

    client = Client()
    client.force_login(user)
    session = {"name": "sessionid", "value": client.cookies["sessionid"].value, "url": address}
    with chromium() as browser:
        page = browser.new_page(base_url=address)
        page.context.add_cookies([session])
        yield page
