"""Our reconciliation service with the real OpenRefine: its pages in a browser, and its server."""

import json
import os
import shutil
import socket
import subprocess

import httpx
import pytest

from annotations.services.authorities import reconciliation
from tests.conftest import absent
from tests.support.installation import free_port, wait_for

pytestmark = pytest.mark.slow

TABLE = "name,written\nAmendola,1924\nAmendola,16 marzo 1978\nRecanati,s.d.\n"


@pytest.fixture
def openrefine(tmp_path):
    """A client of a new OpenRefine, on loopback. Its HTTPS goes to a proxy that nobody serves."""
    if not shutil.which("openrefine"):
        absent("OpenRefine is not on PATH")
    with socket.socket() as nobody, (tmp_path / "openrefine.log").open("w") as log:
        nobody.bind(("127.0.0.1", 0))
        options = {"refine.headless": "true", "user.home": tmp_path}
        options["https.proxyHost"], options["https.proxyPort"] = nobody.getsockname()
        java = " ".join(f"-D{name}={value}" for name, value in options.items())
        port = free_port()
        process = subprocess.Popen(
            ["openrefine", "-p", str(port), "-d", tmp_path / "workspace", "-m", "256M"],
            env=os.environ | {"JAVA_TOOL_OPTIONS": f"{java} -XX:TieredStopAtLevel=1"},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}/command/core/", timeout=120, trust_env=False
            ) as client:
                token = wait_for(lambda: client.get("get-csrf-token").json(), "OpenRefine")
                client.params = {"csrf_token": token["token"]}
                yield client
        finally:
            os.killpg(process.pid, 9)
            process.wait()


def test_openrefine_reconciles_a_table(live_server, samples, viewer, openrefine, browser):
    created = openrefine.post("create-project-from-upload", files={"file": ("names.csv", TABLE)})
    table = {"project": httpx.URL(created.headers["Location"]).params["project"]}
    service = live_server.url + reconciliation.address_for(viewer.memberships.get()).rstrip("/")

    page = browser.new_page()
    local = ("127.0.0.1", "localhost")
    page.route(lambda url: httpx.URL(url).host not in local, lambda route: route.abort())
    page.goto(str(openrefine.base_url.copy_with(path="/project", params=table)))
    page.get_by_text("Recanati").wait_for()
    manifest = page.evaluate(
        """(url) => new Promise((done) => ReconciliationManager.registerStandardService(
            url, () => done(ReconciliationManager.getServiceFromUrl(url))))""",
        service,
    )
    assert manifest["ui"]["access"] == "json"

    column = table | {"columnName": "name"}
    types = openrefine.post("guess-types-of-column", data=column | {"service": service}).json()
    assert types.get("types", [{}])[0].get("id") == "PER", types
    config = {
        "mode": "standard-service",
        "service": service,
        "identifierSpace": manifest["identifierSpace"],
        "schemaSpace": manifest["schemaSpace"],
        "autoMatch": True,
        "columnDetails": [{"column": "written", "propertyName": "date", "propertyID": "date"}],
    }
    openrefine.post("reconcile", data=column | {"config": json.dumps(config), "engine": "{}"})

    def best():
        shown = openrefine.post("get-rows", data=table).json()
        cells = [row["cells"][0] for row in shown["rows"]]
        recons = shown["pool"]["recons"]
        return [recons[cell["r"]]["c"][0]["id"] for cell in cells if "r" in cell]

    assert wait_for(best, "the reconciliation") == ["Q1345358", "Q939831", "Q83362"]

    page.reload()
    page.get_by_text("Search for match").first.click()
    page.locator(".dialog-frame input[type=text], .dialog-frame input:not([type])").fill("")
    page.keyboard.type("Leopar")
    page.locator(".fbs-pane").get_by_text("Giacomo Leopardi", exact=True).wait_for()
    page.close()
