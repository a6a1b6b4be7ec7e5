"""The first `suggest` on Schnitzler's untagged test letters, start-up included, against BERT-base.

It is run with the edition's own register, and with that register filled up to 50,000 entries.
It needs DELICATE_KB.
"""

import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
from io import StringIO
from pathlib import Path
from xml.sax.saxutils import escape

from benchmarks.common import start_django
from benchmarks.support import running_editions as editions

NAME = "schnitzler"
ENTRIES = 50_000
MANAGE = Path(__file__).resolve().parents[1] / "manage.py"


def run(scale: int) -> dict[str, float | str]:
    start_django()
    from django.core.management import call_command

    from annotations.services.knowledge.base import knowledge_base
    from benchmarks.link_speed import baseline_rate

    if not knowledge_base().state().entities:
        return {"first_suggest": "not measured: set DELICATE_KB to a knowledge base"}
    register, letters, tests = editions.files(NAME)
    project = editions.import_files(NAME, register | letters)
    call_command("retrain", NAME, stdout=StringIO(), stderr=StringIO())
    editions.import_files(NAME, {path: editions.without_tags(data) for path, data in tests.items()})
    own, names = _suggest()
    people = [entry.label.split() for entry in project.entities.filter(type="PER")]
    editions.import_files(NAME, {"more.xml": _list(people, ENTRIES - project.entities.count())})
    large, _ = _suggest()
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    baseline = baseline_rate(editions.records(project, letters))
    return {
        "names": names,
        "CPU seconds": own,
        "BERT-base at 128 tokens, mentions/s": baseline,
        "times as fast": names / own / baseline,
        f"CPU seconds with {project.entities.count():,} entries": large,
        "peak MB, at most": peak,
    }


def _suggest() -> tuple[float, int]:
    """The seconds that the command takes on a copy of the home, and the names that it finds."""
    from django.db import connection

    connection.close()
    with tempfile.TemporaryDirectory() as folder:
        home = shutil.copytree(os.environ["DELICATE_HOME"], Path(folder) / "home")
        before, command = os.times(), [sys.executable, str(MANAGE), "suggest", NAME]
        environment = os.environ | {"DELICATE_HOME": str(home)}
        said = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        spent = sum(os.times()[2:4]) - sum(before[2:4])
    return spent, int(said.stdout.partition("Found ")[2].split()[0].replace(",", ""))


def _list(people: list[list[str]], count: int) -> bytes:
    """People with the register's own forenames and surnames in new pairs, as its hardest rivals."""
    chance = random.Random(0)
    entries = "".join(
        f'<person xml:id="more{number}"><persName>{escape(f"{a[0]} {b[-1]}")}</persName></person>'
        for number in range(count)
        for a, b in [chance.sample(people, 2)]
    )
    text = f"<text><body><listPerson>{entries}</listPerson></body></text>"
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0">{text}</TEI>'.encode()
