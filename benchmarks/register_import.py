"""Importing Humboldt's edition, with a file for each of its entries, and one long register."""

import tempfile
from pathlib import Path

from benchmarks.common import DATA, peak_megabytes, seconds, start_django

_ENTRY = """<person xml:id="p{n:06}">
  <persName><surname>Surname{n}</surname><forename>Forename{half}</forename></persName>
  <persName type="variant">Variant {n}</persName>
  <birth when="{born}"/><death when="{died}"/>
  <idno type="GND">{n}0</idno>
  <note>A relative of <persName ref="#p{half:06}">another</persName>, and a correspondent.</note>
</person>
"""


def run(scale: int) -> dict[str, float | str]:
    start_django()
    from annotations.services.imports import importing
    from annotations.services.projects import projects

    humboldt, source = projects.create(None, "Humboldt"), DATA / "running" / "humboldt.zip"
    figures: dict[str, float | str] = {
        "humboldt_import_s": seconds(lambda: importing.import_paths(None, humboldt, [source])),
        "humboldt_again_s": seconds(lambda: importing.import_paths(None, humboldt, [source])),
        "humboldt_register_files": humboldt.register_files.count(),
        "humboldt_documents": humboldt.documents.count(),
    }
    with tempfile.TemporaryDirectory() as scratch:
        project, path = projects.create(None, "Register"), Path(scratch, "people.xml")
        path.write_text(_register(50_000 * scale), "utf-8")
        figures["register_import_s"] = seconds(
            lambda: importing.import_paths(None, project, [path])
        )
    return figures | {"register_entries": project.entities.count(), "peak_mb": peak_megabytes()}


def _register(count: int) -> str:
    entries = "".join(
        _ENTRY.format(n=n, half=n // 2 + 1, born=1700 + n % 100, died=1800 + n % 50)
        for n in range(1, count + 1)
    )
    body = f"<text><body><listPerson>{entries}</listPerson></body></text>"
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0">{body}</TEI>'
