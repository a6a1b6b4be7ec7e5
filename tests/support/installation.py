"""A real installation in processes of its own, for benchmarks and end-to-end tests.

Where DATABASE_URL names a PostgreSQL server, it is a server's set-up: a new database, Redis,
gunicorn, workers and beat. Otherwise it is a laptop's: `serve`. All of it listens on loopback.
"""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import httpx

ROOT = Path(__file__).resolve().parents[2]
MANAGE = [sys.executable, str(ROOT / "manage.py")]
Found = TypeVar("Found")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(look: Callable[[], Found], what: str, seconds: float = 180) -> Found:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if found := look():
                return found
        time.sleep(0.1)
    raise TimeoutError(f"Waited {seconds} s for {what}.")


class Installation:
    def __init__(self, home: Path, kb: Path | None = None, *, embedded: bool = False) -> None:
        self.home, self.port = home, free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self.postgres = "" if embedded else os.environ.get("DATABASE_URL", "")
        self.database = f"delicate_{secrets.token_hex(6)}"
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        ours = ("DATABASE_URL", "CELERY_BROKER_URL", "DJANGO_SETTINGS_MODULE", "DELICATE_KB")
        self.env = {name: value for name, value in os.environ.items() if name not in ours}
        self.env |= {"DELICATE_HOME": str(home), "DELICATE_KB": str(kb or home / "kb")}
        self.env["DELICATE_WIKIDATA_API"] = ""
        self.commands = {"web": [*MANAGE, "serve", "--port", str(self.port)]}
        if self.postgres:
            redis = str(free_port())
            self.env["DATABASE_URL"] = urlsplit(self.postgres)._replace(path=self.database).geturl()
            self.env["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{redis}/0"
            gunicorn = [sys.executable, "-m", "gunicorn", "--threads=8", "--chdir", str(ROOT)]
            self.commands = {
                "redis": ["redis-server", "--bind", "127.0.0.1", "--port", redis, "--save", ""],
                "web": [*gunicorn, f"--bind=127.0.0.1:{self.port}", "delicate_web.wsgi"],
                "light": [*MANAGE, "worker", "--queue", "light"],
                "heavy": [*MANAGE, "worker", "--queue", "heavy"],
                "long": [*MANAGE, "worker", "--queue", "long"],
                "beat": [*MANAGE, "beat"],
            }

    def __enter__(self) -> Self:
        self.home.mkdir(parents=True, exist_ok=True)
        if self.postgres:
            self._administer(f"CREATE DATABASE {self.database}")
        return self

    def __exit__(self, *_: object) -> None:
        for name in list(self.processes):
            self.kill(name)
        if self.postgres:
            self._administer(f"DROP DATABASE {self.database} WITH (FORCE)")

    def _administer(self, statement: str) -> None:
        import psycopg

        with psycopg.connect(self.postgres, autocommit=True) as connection:
            connection.execute(statement)

    def run(self, *arguments: object) -> str:
        """Run a `delicate` command to its end."""
        command = [*MANAGE, *map(str, arguments)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{arguments} failed: {done.stdout}{done.stderr}")
        return done.stdout

    def members(self, project: str, roles: dict[str, str]) -> dict[str, str]:
        """Make the project and these accounts, and return each one's API token."""
        self.run("migrate")
        script = (
            "from annotations.services.accounts import accounts\n"
            "from annotations.services.projects import projects\n"
            f"for name, role in {roles!r}.items():\n"
            "    user, _ = User.objects.get_or_create(username=name)\n"
            f"    projects.find_or_create({project!r}).memberships.create(user=user, role=role)\n"
            "    print(accounts.create_token(user, 'test')[1])"
        )
        return dict(zip(roles, self.run("shell", "-v0", "-c", script).split(), strict=True))

    def api(self, token: str, project: str) -> httpx.Client:
        return httpx.Client(
            base_url=f"{self.address}/api/projects/{project}/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=120,
            trust_env=False,
        )

    def start(self, *names: str) -> None:
        """Start some of the processes, or else all of them and wait until the server answers."""
        for name in names or self.commands:
            with (self.home / f"{name}.log").open("ab") as log:
                self.processes[name] = subprocess.Popen(
                    self.commands[name],
                    env=self.env,
                    cwd=self.home,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        if not names:
            healthz = f"{self.address}/healthz"
            wait_for(lambda: httpx.get(healthz, trust_env=False).is_success, "the server")

    def kill(self, name: str) -> None:
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def pid(self, name: str) -> int | None:
        """Of a process, which on a laptop may be one that `serve` started."""
        if name in self.processes:
            return self.processes[name].pid
        parent = str(self.processes["web"].pid)
        found = subprocess.run(["pgrep", "-P", parent, "-f", f"{name}@"], capture_output=True)
        return int(found.stdout.split()[0]) if found.stdout else None

    def crash(self, name: str) -> None:
        """`kill -9`, then a restart: by us, or for its own workers by `serve`."""
        if name in self.processes:
            self.kill(name)
            self.start(name)
        else:
            os.kill(wait_for(lambda: self.pid(name) or 0, f"the {name} worker"), signal.SIGKILL)

    def log(self, name: str = "web") -> str:
        return (self.home / f"{name}.log").read_text()


def everything(api: httpx.Client, path: str, **filters: object) -> list[dict[str, Any]]:
    """All the pages of a list."""
    page = api.get(path, params={"page_size": 200, **filters}).raise_for_status().json()
    rows = page["results"]
    while page["next"]:
        page = api.get(page["next"]).raise_for_status().json()
        rows += page["results"]
    return rows


def idle(api: httpx.Client) -> bool:
    """No job of the project is waiting or running."""
    latest = api.get("jobs/", params={"unfinished": "true"})
    return latest.is_success and not latest.json()["count"]


def finish(api: httpx.Client, accepted: httpx.Response, seconds: float = 180) -> None:
    """Wait for the job that a request has started, which must succeed."""
    path = f"jobs/{accepted.raise_for_status().json()['id']}/"
    wait_for(lambda: time.sleep(0.2) or api.get(path).json()["finished_at"], path, seconds)
    assert (job := api.get(path).json())["status"] == "done", job["error"]
