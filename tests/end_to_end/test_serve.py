import os
import re
import signal
import subprocess
import sys
import zipfile

import httpx
import pytest

from tests.support.installation import ROOT, Installation, wait_for

HEAVY = ("torch", "transformers", "onnxruntime", "faiss", "sklearn")


def running(pid):
    return subprocess.run(["ps", "-p", str(pid), "-o", "stat="], capture_output=True).stdout[
        :1
    ] not in (b"", b"Z")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_when_serve_ends_so_do_its_workers(tmp_path, stop):
    with Installation(tmp_path, embedded=True) as site:
        site.start()
        assert httpx.get(f"{site.address}/api/projects/", trust_env=False).status_code == 401
        assert re.search(r"account: http://127\.0\.0\.1:\d+/\S{20}", site.log())
        assert (tmp_path / "secret_key").stat().st_mode & 0o077 == 0
        workers = [site.pid("light"), site.pid("heavy"), site.pid("long")]
        assert all(map(running, workers))
        os.kill(site.pid("web"), stop)
        wait_for(lambda: not any(map(running, workers)), "the workers to end", 60)
        assert "Traceback" not in site.log()
        assert not list(tmp_path.glob("celerybeat*"))


def test_a_second_serve_on_one_home_is_refused(tmp_path):
    with Installation(tmp_path, embedded=True) as site:
        site.start()
        with pytest.raises(RuntimeError, match="already serving"):
            site.run("serve", "--port", "0")


def test_the_web_process_never_loads_the_heavy_libraries(tmp_path):
    script = (
        "import sys, delicate_web.management.commands.serve, delicate_web.urls\n"
        "from annotations.services.authorities import reconciliation\n"
        "from annotations.services.projects import demo, projects\n"
        "demo.create()\n"
        "assert reconciliation.reconcile(projects.find(demo.NAME), reconciliation.Query('Moro'))\n"
        f"print(sys.modules.keys() & {HEAVY})"
    )
    with Installation(tmp_path, embedded=True) as site:
        site.run("account_link")
        assert site.run("shell", "-v0", "-c", script).strip() == "set()"


def test_it_installs_from_a_git_url_and_runs_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, f"git+{ROOT.as_uri()}"], check=True)
    [wheel] = tmp_path.glob("delicate-*.whl")
    assert "delicate_web/static/css/base.css" in zipfile.ZipFile(wheel).namelist()
    target = tmp_path / "installed"
    subprocess.run([*pip, "install", "--no-deps", "--target", target, wheel], check=True)
    with Installation(tmp_path / "home", embedded=True) as site:
        site.env["PYTHONPATH"] = str(target)
        site.commands["web"] = [
            target / "bin" / "delicate",
            "serve",
            "--demo",
            "--port",
            str(site.port),
        ]
        site.start()
        with httpx.Client(base_url=site.address, trust_env=False, follow_redirects=True) as client:
            assert "password" in client.get("/").text
            assert client.get("/static/css/base.css").is_success
        scored = "print(Mention.objects.exclude(suggested='').count())"
        wait_for(
            lambda: int(site.run("shell", "-v0", "-c", scored)) > 100, "the demo's suggestions"
        )
