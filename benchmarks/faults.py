"""Twenty editors decide over HTTP while the workers, the web server and Redis are killed."""

import os
import random
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path
from typing import Any

import httpx

from tests.support import samples
from tests.support.installation import Installation, everything, idle, wait_for

ANSWERS = ["Q220", "Q490", "Q1067", "Q7317"]


def edit(api: httpx.Client, mentions: list[dict[str, Any]], acknowledged: list[Any]) -> None:
    """Decide each mention, retrying until an answer comes."""
    for mention in mentions:
        token, qid = uuid.uuid4().hex, ANSWERS[len(mention["surface"]) % len(ANSWERS)]
        seen = [{"id": mention["id"], "revision": mention["revision"]}]
        body = {"mentions": seen, "state": "linked", "key": qid, "token": token}

        def send(body: dict[str, Any] = body) -> dict[str, Any] | None:
            reply = api.post("mentions/decide/", json=body)
            return None if reply.status_code == 503 else reply.raise_for_status().json()

        if wait_for(send, "an answer")["changed"]:
            acknowledged.append((token, mention["id"], qid))


def fault_run(site: Installation, editors: int, decisions: int, rounds: int) -> dict[str, Any]:
    site.run("build_kb", samples.DEMO / "entities.csv", "--no-vectors")
    names = [f"editor{number}" for number in range(editors)]
    tokens = site.members("faults", {"lead": "lead"} | dict.fromkeys(names, "editor"))
    site.start()
    lead = site.api(tokens["lead"], "faults")
    lead.patch("", json={"propose_in_tagged": False}).raise_for_status()
    upload = lead.post("documents/", files={"files": ("edition.zip", samples.edition(decisions))})
    job = f"jobs/{upload.raise_for_status().json()['id']}/"
    wait_for(lambda: lead.get(job).json()["status"] != "queued", "the import to begin")
    site.crash("light")
    wait_for(lambda: lead.get(job).json()["finished_at"], "the import")
    mentions = everything(lead, "mentions/")[:decisions]
    random.Random(1).shuffle(mentions)
    # Each editor also tries some of a colleague's mentions; only one of the two may succeed.
    shares = [
        mentions[n::editors] + mentions[(n + 1) % editors :: editors][:5] for n in range(editors)
    ]
    victims = ["heavy", "web", "light", *(["redis"] if site.postgres else [])] * rounds
    answers: list[tuple[str, int, str]] = []
    started = time.monotonic()
    with ThreadPoolExecutor(editors) as pool:
        apis = [site.api(tokens[name], "faults") for name in names]
        work = pool.map(edit, apis, shares, repeat(answers))
        for number, victim in enumerate(victims, 1):
            due = decisions * number / (len(victims) + 1)
            wait_for(lambda due=due: len(answers) >= due, "the editors", 600)
            site.crash(victim)
        list(work)
    acknowledged = Counter(answers)
    seconds = time.monotonic() - started
    wait_for(lambda: idle(lead), "every job to end", 600)
    stored = Counter(
        (d["batch"]["token"], d["mention"], d["qid"]) for d in everything(lead, "decisions/")
    )
    jobs = Counter(job["status"] for job in everything(lead, "jobs/"))
    return {
        "set-up": "PostgreSQL and Redis" if site.postgres else "SQLite",
        "decisions acknowledged": acknowledged.total(),
        "acknowledged but not stored": (acknowledged - stored).total(),
        "stored twice or unacknowledged": (stored - acknowledged).total(),
        "kills": len(victims) + 1,
        "jobs done": jobs["done"],
        "jobs failed": jobs["failed"],
        "deciding, s": seconds,
    }


def run(scale: int) -> dict[str, float | str]:
    with Installation(Path(os.environ["DELICATE_HOME"])) as site:
        return fault_run(site, editors=20, decisions=10_000 * scale, rounds=5)
