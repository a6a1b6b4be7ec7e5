from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.management import base
from annotations.services.exports import exporting, release
from annotations.services.projects import projects
from linking.errors import DelicateError


class Command(base.Command):
    help = "Report what an export would change, and what is wrong or undecided in it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--format", default="tei", choices=exporting.EDITIONS)
        parser.add_argument("--schema", type=Path, help="a RELAX NG file, kept for later checks")
        parser.add_argument("--diff", type=Path, metavar="FILE", help="write the changes here")

    def handle(
        self, project: str, format: str, schema: Path | None, diff: Path | None, **options: Any
    ) -> None:
        found = projects.named(project)
        if schema:
            with schema.open("rb") as file:
                release.set_schema(None, found, schema.name, file)
        checked = release.check(None, found, format, self.progress)
        report = checked.report
        if diff:
            diff.write_bytes(checked.diff)
        self.say(
            f"Files: {report.files:,}. Changed: {report.changed:,}, in {report.changed_lines:,} "
            f"lines. Schema: {report.schema or 'none, so nothing was validated'}."
        )
        for findings in report.findings.values():
            self.say(f"{findings.heading}: {findings.count:,}")
            for item in findings.items:
                self.say("  " + ": ".join(filter(None, (item["path"], item["text"]))))
        if report.blocked:
            raise DelicateError("This export would lose links or add schema errors.")
