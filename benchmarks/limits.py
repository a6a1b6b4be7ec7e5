"""How soon an input just past each stated limit is refused, by a process held to 500 MB."""

import os
import resource
import subprocess
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

from annotations.formats import sources
from annotations.formats.core import parsing
from linking import streams, tables
from tests.support.installation import MANAGE, Installation

CAP = 500 * 2**20


def cases(folder: Path) -> Iterator[tuple[str, list[object], str]]:
    """Each limit, the command that oversteps it, and words that the refusal must have."""

    def file(name: str, text: str = "", size: int = 0) -> Path:
        (path := folder / name).write_text(text)
        if size:
            os.truncate(path, size)
        return path

    def tei(name: str, body: str, entities: str = "") -> list[object]:
        text = f"<!DOCTYPE TEI [{entities}]><TEI><text><p>{body}</p></text></TEI>"
        return ["import_documents", "p", file(name, text)]

    def packed(name: str, members: int, content: bytes) -> list[object]:
        with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for number in range(members):
                archive.writestr(f"{number}.txt", content)
        return ["import_documents", "p", folder / name]

    large = file("large.xml", size=parsing.MAX_BYTES + 1)
    yield "a file's size", ["import_documents", "p", large], "at most 100 MB"
    yield "elements in XML", tei("many.xml", "<lb/>" * parsing.MAX_ELEMENTS), "elements"
    page = file("many.html", "<br>" * (parsing.MAX_ELEMENTS + 1))
    yield "elements in HTML", ["import_documents", "p", page], "elements"
    yield "nesting", tei("deep.xml", "<hi>" * 1_000_000), "nested"
    declared = "".join(f'<!ENTITY e{n} "a">' for n in range(parsing.MAX_ENTITIES + 1))
    yield "entities", tei("entities.xml", "a", declared), "entities"
    growing = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    yield "entity expansion", tei("growing.xml", "&e12;", f'<!ENTITY e0 "a">{growing}'), "expand"
    yield "a zip's contents", packed("dense.zip", 20, bytes(50 * 2**20)), "unpack to"
    yield "a zip's files", packed("many.zip", sources.MAX_ZIP_FILES + 1, b""), "files"
    table = file("large.csv", size=tables.MAX_BYTES + 1)
    yield "a table's size", ["import_decisions", "p", table], "at most 512 MB"
    rules = file("large.rng", size=2**30)
    yield "a schema's size", ["check_release", "p", "--schema", rules], "10 MB at most"
    line = file("long.jsonl", '{"id": "Q1", "label": "' + "a" * 2 * streams.MAX_RECORD)
    yield "a knowledge base's record", ["build_kb", line, "--no-vectors"], "a record of more"
    entities = file("entities.csv", size=2**30)
    yield "a knowledge base's table", ["build_kb", entities, "--no-vectors"], "at most 512 MB"


def run(scale: int) -> dict[str, float | str]:
    home = Path(os.environ["DELICATE_HOME"])
    figures: dict[str, float | str] = {}
    with Installation(home / "site") as site:
        site.run("migrate")
        for name, arguments, words in cases(home):
            started = time.perf_counter()
            done = subprocess.run(
                [*MANAGE, *map(str, arguments)],
                env=site.env,
                capture_output=True,
                text=True,
                timeout=60,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
            )
            refused = done.returncode and words in done.stderr and "Traceback" not in done.stderr
            took = time.perf_counter() - started
            figures[f"{name}, s"] = took if refused else f"NOT REFUSED: {done.stderr[-200:]}"
    return figures
