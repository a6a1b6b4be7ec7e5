"""Printing what an import did."""

from annotations.management.base import Command
from annotations.services.imports.import_report import Report
from linking.errors import DelicateError


def tell(command: Command, report: Report) -> None:
    """Raises DelicateError, after the rest is told, if any file failed."""
    for warning in report.warnings:
        command.warn(warning)
    if report.left_out:
        command.warn(f"{report.left_out:,} more warnings are not shown.")
    for revision in report.revisions:
        command.say(f"Updated {revision.path} ({revision.summary()}).")
        for line in revision.details():
            command.say(f"  {line}")
    for line in report.dangling:
        command.warn(f"This pointer leads nowhere: {line}.")
    for conflict in report.conflicts:
        command.warn(f"Conflict: {conflict} Settle it on the entry's page.")
    command.say(" ".join(filter(None, (report.summary(), report.pointer_summary()))))
    if report.failures:
        raise DelicateError("\n".join(report.failures))
