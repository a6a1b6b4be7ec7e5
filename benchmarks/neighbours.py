"""What a small project waits for while a large one on the same server imports, trains and exports.

The large one has 10,000 names in many files and 10,000 in one file. DELICATE_KB names the
knowledge base.
"""

import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import httpx

from benchmarks.common import seconds
from tests.support import samples
from tests.support.installation import Installation, everything, finish, idle, wait_for

PATIENCE = 3600


class Neighbour:
    """Keeps answering one mention, and uploading short texts."""

    def __init__(self, api: httpx.Client) -> None:
        self.api, self.numbers = api, count()
        self.upload()
        self.mention = everything(api, "mentions/")[0]

    def upload(self) -> None:
        number = next(self.numbers)
        text = f"<TEI><text><p><persName>Moro</persName> {number}</p></text></TEI>"
        self.api.post("documents/", files={"files": (f"{time.time()}.xml", text.encode())})

        def linked() -> bool:
            return any(m["suggested"] for m in everything(self.api, "mentions/")[number:])

        wait_for(linked, "a small upload's suggestions", PATIENCE)

    def answer(self) -> None:
        body = {"mentions": [self.mention], "state": "nil"}
        [self.mention] = self.api.post("mentions/decide/", json=body).json()["changed"]

    def during(self, work: Callable[[], object]) -> dict[str, float | str]:
        with ThreadPoolExecutor(2) as pool:
            large = pool.submit(seconds, work)

            def repeatedly(small: Callable[[], None], pause: float) -> list[float]:
                times = [seconds(small)]
                while not large.done():
                    time.sleep(pause)
                    times.append(seconds(small))
                return times

            answering = pool.submit(repeatedly, self.answer, 1.5)
            uploads, answers = repeatedly(self.upload, 1), answering.result()
        return {
            "s": large.result(),
            "an answer's median ms": 1000 * statistics.median(answers),
            "the slowest answer, ms": 1000 * max(answers),
            "the slowest upload until it is linked, s": max(uploads),
        }


def run(scale: int) -> dict[str, float | str]:
    figures: dict[str, float | str] = {}
    with Installation(Path(os.environ["DELICATE_HOME"]), Path(os.environ["DELICATE_KB"])) as site:
        small, large = (site.api(site.members(n, {n: "lead"})[n], n) for n in ("small", "large"))
        site.start()
        for api in (small, large):
            api.patch("", json={"retrain_after": 0}).raise_for_status()
        neighbour = Neighbour(small)

        def upload(name: str, content: bytes) -> None:
            finish(large, large.post("documents/", files={"files": (name, content)}), PATIENCE)

        def move() -> None:
            site.run("export_project", "large", site.home / "large.zip")
            site.run("import_project", site.home / "large.zip", "--name", "copy")

        long = samples.long_file(5 * scale)
        for name, work in {
            "many files come in": lambda: upload("e.zip", samples.edition(10_000 * scale)),
            "one long file comes in": lambda: upload("long.xml", long),
            "it comes in corrected": lambda: upload("long.xml", long.replace(b"Nella", b"In", 1)),
            "they are linked": lambda: wait_for(lambda: idle(large), "linking", PATIENCE),
            "retraining": lambda: finish(large, large.post("retrain/", json={}), PATIENCE),
            "export": lambda: finish(
                large, large.post("exports/", json={"format": "tei"}), PATIENCE
            ),
            "the project is copied by archive": move,
        }.items():
            figures |= {f"{name}: {k}": v for k, v in neighbour.during(work).items()}
    return figures
