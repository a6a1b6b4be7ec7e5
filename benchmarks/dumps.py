"""Reading a Wikidata dump into entities, against a plain json.loads loop over the same file."""

import bz2
import gzip
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

from benchmarks.common import DATA
from linking.streams import bare_record
from linking.wikidata.dumps import read_dump

SAMPLES = ("wikidata-20151109-first1000.json.bz2", "opentapioca-2019-635-items.ndjson.bz2")
COPIES = 3


def plain_loop(path: Path, opener: Callable[[Path], IO[bytes]]) -> None:
    with opener(path) as lines:
        for line in lines:
            json.loads(line)


def delicate(path: Path, site: str | None) -> None:
    with tempfile.TemporaryDirectory() as work:
        for _ in read_dump(path, Path(work), "it", site):
            pass


def processor_seconds(work: Callable[[], None]) -> float:
    """Of all threads together, so that more cores do not flatter the comparison."""
    started = time.process_time()
    work()
    return time.process_time() - started


def run(scale: int) -> dict[str, float | str]:
    files = [bz2.decompress((DATA / "wikidata" / "dump" / name).read_bytes()) for name in SAMPLES]
    records = filter(None, (bare_record(line) for file in files for line in file.splitlines()))
    text, copies = b"\n".join(records) + b"\n", COPIES * scale
    megabytes = len(text) * copies / 1e6
    figures: dict[str, float | str] = {"real items, repeated, uncompressed MB": megabytes}
    formats = {
        "gz": (gzip.compress(text, 6), gzip.open),
        "bz2": (bz2.compress(text), bz2.open),
        "uncompressed": (text, partial(open, mode="rb")),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (data, opener) in formats.items():
            path = Path(folder) / name
            path.write_bytes(data * copies)
            plain = processor_seconds(partial(plain_loop, path, opener))
            figures[f"{name}: json.loads loop, MB per CPU second"] = megabytes / plain
            for kept, site in (("items in itwiki", "itwiki"), ("all items", None)):
                ours = processor_seconds(partial(delicate, path, site))
                figures[f"{name}: {kept}, times as fast"] = plain / ours
    return figures
