"""Each feature as a user meets it, by command, through the API and in Chromium, with real workers.

The edition has 2,000 tagged names at scale 1. DELICATE_KB names the knowledge base.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support import samples
from tests.support.browser import chromium
from tests.support.installation import Installation, everything, idle, wait_for

MENTIONS = 2000
PAGES = ("", "review/", "review/queue/", "documents/", "register/", "history/", "team/", "model/")
PATIENCE = 1800


class Stopwatch(dict[str, float | str]):
    @contextmanager
    def timing(self, feature: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self[f"{feature}, s"] = time.perf_counter() - started


def settle(api: httpx.Client, feature: str) -> None:
    wait_for(lambda: time.sleep(0.2) or idle(api), feature, PATIENCE)
    assert not api.get("jobs/", params={"status": "failed"}).json()["count"]


def by_command(site: Installation, edition: Path, watch: Stopwatch) -> None:
    out = site.home / "out"
    site.run("migrate")
    for feature, *command in [
        ("import", "import_documents", "command", edition),
        ("suggest", "suggest", "command"),
        ("export CSV", "export_documents", "command", "--format", "csv", "--out", out),
        ("link, detecting", "link", out / "paragraphs.csv", "--out", out / "links.csv"),
        ("import decisions", "import_decisions", "command", out / "links.csv"),
        ("retrain", "retrain", "command"),
        ("evaluate", "evaluate", out / "paragraphs.csv", out / "links.csv", "--project", "command"),
        ("check the release", "check_release", "command"),
        ("export TEI", "export_documents", "command", "--format", "tei", "--out", out),
        ("export RDFa", "export_documents", "command", "--format", "rdfa", "--out", out),
        ("archive", "export_project", "command", out / "archive.zip"),
        ("open the archive", "import_project", out / "archive.zip", "--name", "copy"),
        ("backup", "backup", out / "backup.zip"),
    ]:
        with watch.timing(f"command: {feature}"):
            site.run(*command)


def by_api(site: Installation, edition: Path, watch: Stopwatch) -> None:
    api = site.api(site.members("api", {"program": "lead"})["program"], "api")
    api.patch("", json={"retrain_after": 0}).raise_for_status()

    def job(feature: str, path: str, **request: object) -> None:
        with watch.timing(f"API: {feature}"):
            api.post(path, **request).raise_for_status()
            settle(api, feature)

    job("upload, detect and link", "documents/", files={"files": ("e.zip", edition.read_bytes())})
    with watch.timing("API: list every mention"):
        mentions = everything(api, "mentions/")
    with watch.timing("API: accept every suggestion, a group at a time"):
        for key in {mention["suggested"] for mention in mentions} - {"NIL"}:
            group = [mention for mention in mentions if mention["suggested"] == key]
            answer = {"mentions": group, "state": "linked", "key": key}
            api.post("mentions/decide/", json=answer).raise_for_status()
    job("retrain", "retrain/", json={})
    job("check and export TEI", "exports/", json={"format": "tei"})
    job("archive", "archive/")
    job("undo a person's work, and link again", "undo/", json={"person": "program"})


def in_browser(site: Installation, edition: Path, links: Path, watch: Stopwatch) -> None:
    api = site.api(site.members("browser", {"reader": "lead"})["reader"], "browser")
    api.patch("", json={"retrain_after": 0}).raise_for_status()
    site.run(
        "shell", "-c", "u = User.objects.get(username='reader'); u.set_password('-'); u.save()"
    )
    with chromium() as browser:
        page = browser.new_page(base_url=f"{site.address}/p/browser/")
        page.set_default_timeout(1000 * PATIENCE)
        page.goto("")
        page.fill("[name=username]", "reader")
        page.fill("[name=password]", "-")
        page.keyboard.press("Enter")
        page.wait_for_selector("text=Upload files")

        def job(feature: str, path: str, button: str, file: Path | None = None) -> None:
            page.goto(path)
            if file:
                page.set_input_files("#files", file)
            with watch.timing(f"browser: {feature}"):
                with page.expect_navigation():
                    page.click(f"main button:has-text('{button}')")
                settle(api, feature)

        job("upload, detect and link", "upload/", "Upload", edition)
        for path in PAGES:
            with watch.timing(f"browser: first view of /{path}"):
                assert page.goto(path or ".").ok
        job("import decisions", "upload/", "Upload", links)
        job("retrain", "model/", "Retrain now")
        job("archive", "settings/", "Make an archive")
        page.goto("export/")
        with watch.timing("browser: check and download TEI"):
            page.click("text=Check and export TEI")
            with page.expect_download():
                page.click("a.button:has-text('.zip')")
        job(
            "undo a person's work, and link again",
            "history/undo/?person=reader&kind=import",
            "Undo",
        )


def run(scale: int) -> dict[str, float | str]:
    home, kb = Path(os.environ["DELICATE_HOME"]), Path(os.environ["DELICATE_KB"])
    (edition := home / "edition.zip").write_bytes(samples.edition(MENTIONS * scale))
    watch = Stopwatch()
    with Installation(home / "commands", kb) as site:
        by_command(site, edition, watch)
    with Installation(home / "server", kb) as site:
        site.start()
        by_api(site, edition, watch)
        in_browser(site, edition, home / "commands" / "out" / "links.csv", watch)
    return watch
