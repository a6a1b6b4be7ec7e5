"""Pin what pyproject.toml declares, and all that it needs, at the versions installed here."""

import tomllib
from importlib.metadata import distribution

from environment import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

HEADER = "# Written by scripts/pin.py from pyproject.toml."


def pins(declared: list[str]) -> set[str]:
    found, seen = set(), set()
    waiting = [Requirement(line) for line in declared]
    while waiting:
        wanted = waiting.pop()
        installed = distribution(wanted.name)
        # A local suffix, as in 2.13.0+cpu, names a build; the pin admits any.
        found.add(f"{canonicalize_name(wanted.name)}=={installed.version.partition('+')[0]}")
        for extra in {"", *wanted.extras}:
            if (installed.name, extra) not in seen:
                seen.add((installed.name, extra))
                needs = map(Requirement, installed.requires or ())
                waiting += [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
    return found


if __name__ == "__main__":
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    product = pins(project["dependencies"])
    extras = pins([line for lines in project["optional-dependencies"].values() for line in lines])
    files = {
        "requirements.txt": sorted(product),
        "requirements-dev.txt": ["--requirement requirements.txt", *sorted(extras - product)],
    }
    for name, lines in files.items():
        (ROOT / name).write_text("\n".join([HEADER, *lines, ""]))
