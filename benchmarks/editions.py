"""Importing and exporting the Moro edition and one long TEI file, and listing 5,000 documents."""

import tempfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from annotations.services.history import history
from benchmarks.common import DATA, p95_ms, peak_megabytes, start_django
from tests.support import samples


def run(scale: int) -> dict[str, float | str]:
    start_django()
    with tempfile.TemporaryDirectory() as scratch:
        figures = _moro(Path(scratch, "moro"))
        for megabytes in (5 * scale, 20 * scale):
            figures |= _long_file(Path(scratch, f"long-{megabytes}"), megabytes)
    return figures | {"peak_mb": peak_megabytes()} | _listing(5000 * scale)


def _timed(name: str, work: Callable[[], object]) -> dict[str, float | str]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return {f"{name}_s": time.perf_counter() - wall, f"{name}_cpu_s": time.process_time() - cpu}


def _moro(out: Path) -> dict[str, float | str]:
    from annotations.models import Status
    from annotations.services.exports import exporting
    from annotations.services.imports import importing
    from annotations.services.projects import projects

    project, source = projects.create(None, "Moro"), DATA / "editions" / "moro-edition.zip"
    paths = [source, DATA / "editions" / "moro-dates.csv"]
    figures = _timed("moro_import", lambda: importing.import_paths(None, project, paths))
    figures |= _timed("moro_export", lambda: exporting.to_folder(None, project, "rdfa", out))
    with zipfile.ZipFile(source) as archive:
        same = sum((out / name).read_bytes() == archive.read(name) for name in archive.namelist())
    linked = project.mentions.filter(status=Status.IMPORTED, entity__isnull=False)
    return figures | {
        "moro_identical_files": same,
        "moro_links": linked.count(),
        "moro_links_with_qid": linked.exclude(entity__qid="").count(),
        "moro_peak_mb": peak_megabytes(),
    }


def _long_file(folder: Path, megabytes: int) -> dict[str, float | str]:
    """Every other place is linked between the import and the export."""
    from annotations.models import State
    from annotations.services.exports import exporting
    from annotations.services.imports import importing
    from annotations.services.projects import projects
    from annotations.services.review import decisions

    folder.mkdir()
    (folder / "long.xml").write_bytes(samples.long_file(megabytes))
    project, name = projects.create(None, folder.name), f"tei_{megabytes}mb"
    figures = _timed(f"{name}_import", lambda: importing.import_paths(None, project, [folder]))
    places = list(project.mentions.filter(state=State.OPEN).values_list("pk", "revision"))[::2]
    for first in range(0, len(places), history.MAX_MENTIONS):
        seen = dict(places[first : first + history.MAX_MENTIONS])
        decisions.decide(None, project, seen, decisions.Answer(State.LINKED, "Q490"))
    figures |= _timed(f"{name}_export", lambda: exporting.to_folder(None, project, "tei", folder))
    return figures | {f"{name}_links_written": (folder / "long.xml").read_bytes().count(b"Q490")}


def _listing(count: int) -> dict[str, float | str]:
    from django.contrib.auth.models import User
    from django.test import Client

    from annotations.models import Document, Mention
    from annotations.services.projects import projects

    user = User.objects.create(username="lead", is_staff=True)
    project = projects.create(user, "Letters")
    documents = Document.objects.bulk_create(
        Document(project=project, path=f"{n}.xml", title=f"Letter {n}", year=1800 + n % 50)
        for n in range(count)
    )
    for start in range(20):
        state = "open" if start % 2 else "nil"
        Mention.objects.bulk_create(
            Mention(project=project, document=document, start=start, end=start + 1, state=state)
            for document in documents
        )
    client = Client(headers={"host": "localhost"})
    client.force_login(user)
    figures: dict[str, float | str] = {}
    for name, query in {
        "list": "page=50",
        "list_filtered": "show=undecided&order=date&q=1",
    }.items():
        address = f"/p/{project.slug}/documents/?{query}"
        assert client.get(address).status_code == 200
        figures[f"{name}_p95_ms"] = p95_ms(partial(client.get, address))
    return figures
