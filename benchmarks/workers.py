"""Start-up and memory of the processes, and how linking scales from one worker to two."""

import os
import statistics
import sys
import time
from datetime import datetime
from pathlib import Path

from benchmarks.common import peak_megabytes, seconds
from benchmarks.support import corpora
from linking.records import Document
from tests.support.installation import MANAGE, ROOT, Installation, everything, idle, wait_for


def linking_seconds(
    home: Path, kb: Path, corpus: list[Document], workers: int, figures: dict[str, float | str]
) -> float:
    with Installation(home, kb) as site:
        site.env["OMP_NUM_THREADS"] = "1"
        web = [sys.executable, "-m", "waitress", f"--listen=127.0.0.1:{site.port}"]
        site.env["PYTHONPATH"] = str(ROOT)
        site.commands["web"] = [*web, "delicate_web.wsgi:application"]
        site.commands["light"] = [*MANAGE, "worker", "--queue", "light"]
        heavy = {f"heavy{n}": [*MANAGE, "worker", "--queue", "heavy"] for n in range(workers)}
        site.commands = {
            n: c for n, c in site.commands.items() if n not in ("heavy", "long", "beat")
        } | heavy
        apis = {}
        for project, texts in [("warm", corpora.of_eneide("AMD", "train")), ("timed", corpus)]:
            apis[project] = site.api(site.members(project, {"lead": "lead"})["lead"], project)
            paragraphs, names = corpora.write_unlinked(texts, site.home)
            site.run("import_documents", project, paragraphs)
            site.run("import_decisions", project, names)
        site.run(
            "shell", "-c", "Job.objects.all().delete(); Document.objects.update(detected=True)"
        )
        site.start()
        for api in apis.values():
            api.post("suggest/").raise_for_status()
            # Asking often would take processor time from two workers, and none from one.
            wait_for(lambda api=api: time.sleep(3) or idle(api), "the suggestions", 900)
        jobs = everything(api, "jobs/")
        assert {job["status"] for job in jobs} == {"done"}
        began = min(datetime.fromisoformat(job["created_at"]) for job in jobs)
        ended = max(datetime.fromisoformat(job["finished_at"]) for job in jobs)
        for path in ("groups/", "mentions/", "search/local/?q=monti", "entities/"):
            api.get(path).raise_for_status()
        figures["worker's peak, MB"] = peak_megabytes(site.pid("heavy0"))
        figures["web process's peak, MB"] = peak_megabytes(site.pid("web"))
        site.kill("web")
        site.commands = {"web": site.commands["web"]}
        figures["web process starts, s"] = seconds(site.start)
        return (ended - began).total_seconds()


def run(scale: int) -> dict[str, float | str]:
    """DZ's training split, three times; at any larger scale the Moro edition, once.

    Needs DELICATE_KB to name the full knowledge base.
    """
    corpus, rounds = (corpora.of_eneide("DZ", "train"), 3) if scale == 1 else (corpora.moro(), 1)
    home, kb = Path(os.environ["DELICATE_HOME"]), Path(os.environ["DELICATE_KB"])
    figures: dict[str, float | str] = {}
    with Installation(home / "serve", kb, embedded=True) as site:
        figures["serve is ready the first time, s"] = seconds(site.start)
        time.sleep(40)
        pids = map(site.pid, ("web", "light", "heavy", "long"))
        figures["an idle serve, all its processes, MB"] = sum(map(peak_megabytes, pids))
    pairs = [
        [linking_seconds(home / f"{round}-{n}", kb, corpus, n, figures) for n in (1, 2)]
        for round in range(rounds)
    ]
    return figures | {
        "one worker and two, s": "; ".join(f"{one:.1f}, {two:.1f}" for one, two in pairs),
        "speed-up, median": statistics.median(one / two for one, two in pairs),
    }
