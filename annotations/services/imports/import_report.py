"""What an import did. It is plain data, so that a job can keep it between steps."""

from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any

MAX_LINES = 1000
"""How many warnings and revisions are kept. Failures all are."""


@dataclass
class Revision:
    """What a new version of a document did to its mentions. The lists hold sentences."""

    path: str
    moved: int = 0
    added: int = 0
    restored: int = 0
    relinked: list[str] = field(default_factory=list)
    reopened: list[str] = field(default_factory=list)
    vanished: list[str] = field(default_factory=list)

    def summary(self) -> str:
        figures = {
            "moved": self.moved,
            "new": self.added,
            "back with their decisions": self.restored,
            "changed in the file": len(self.relinked),
            "back to review": len(self.reopened),
            "vanished": len(self.vanished),
        }
        said = ", ".join(f"{count:,} {what}" for what, count in figures.items() if count)
        return f"names: {said}" if said else "no name is affected"

    def details(self) -> list[str]:
        return [*self.reopened, *self.vanished, *self.relinked]


@dataclass
class Report:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    passed_over: int = 0
    """Files in a folder or zip that are no part of an edition."""
    names: int = 0
    links: int = 0
    register_files: int = 0
    entries: int = 0
    """Those that are new, changed or gone."""
    pointers: int = 0
    """Names that have a pointer, in the documents that the import bears on."""
    reached: int = 0
    """Of those, the ones whose pointer reaches an entry that the edition declares."""
    nowhere: int = 0
    dangling: list[str] = field(default_factory=list)
    """The pointers into the edition that reach no entry, the most used first."""
    conflicts: list[str] = field(default_factory=list)
    profile: str = ""
    """The file that the encoding profile was taken from, if any."""
    healed: int = 0
    """Files that an earlier release had stored, and that were read again."""
    described: int = 0
    """Documents that took a title or date from a metadata file."""
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    revisions: list[Revision] = field(default_factory=list)
    left_out: int = 0

    @classmethod
    def load(cls, data: dict[str, Any]) -> "Report":
        report = cls(**deepcopy(data))
        report.revisions = [Revision(**revision) for revision in data.get("revisions", ())]
        return report

    def dump(self) -> dict[str, Any]:
        return asdict(self)

    def warn(self, message: str) -> None:
        if len(self.warnings) < MAX_LINES:
            self.warnings.append(message)
        else:
            self.left_out += 1

    def revised(self, revision: Revision) -> None:
        self.updated += 1
        if len(self.revisions) < MAX_LINES or revision.details():
            self.revisions.append(revision)

    def pointer_summary(self) -> str:
        """Nothing for an edition that points into no list."""
        if not (self.reached or self.nowhere):
            return ""
        return (
            f"Names with a pointer: {self.pointers:,}, of which {self.reached:,} reach an entry of "
            f"the edition's register. Pointers that lead nowhere: {self.nowhere:,}."
        )

    def summary(self) -> str:
        figures = {
            "documents added": self.added,
            "documents updated": self.updated,
            "register files read": self.register_files,
            "files unchanged": self.unchanged,
            "files of an earlier release read again": self.healed,
            "new names": self.names,
            "links taken in": self.links,
            "register entries read": self.entries,
            "conflicts with editors' changes": len(self.conflicts),
            "titles or dates set": self.described,
            "other files passed over": self.passed_over,
            "files failed": len(self.failures),
        }
        said = "; ".join(f"{what}: {count:,}" for what, count in figures.items() if count)
        taken = f"The encoding profile is taken from {self.profile}." * bool(self.profile)
        return f"{said.capitalize()}. {taken}".strip() if said else taken or "Nothing changed."
