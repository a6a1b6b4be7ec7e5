"""Check that every pin has a wheel for each system and Python in scripts/systems.py."""

import os
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import lxml.html
from environment import ROOT
from packaging import tags
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import Version
from pip._internal.models.index import PyPI
from systems import OLDEST, PYTHONS, dotted

INDEX = os.environ.get("PIP_INDEX_URL", PyPI.simple_url).rstrip("/")
Wheels = list[tuple[frozenset[tags.Tag], SpecifierSet]]


def accepted_tags(python: tuple, system: str, processor: str, oldest: tuple) -> set[tags.Tag]:
    if system == "Darwin":
        platforms = list(tags.mac_platforms(oldest, processor))
    elif system == "Windows":
        platforms = [f"win_{processor.lower()}"]
    else:
        names = ["2014", *(f"_2_{minor}" for minor in range(oldest[1] + 1))]
        platforms = [f"manylinux{name}_{processor}" for name in names]
    own = f"cp{python[0]}{python[1]}"
    return {
        *tags.cpython_tags(python, [own], platforms),
        *tags.compatible_tags(python, own, platforms),
    }


def wheels_of(pin: str) -> Wheels:
    """The tags of each wheel that a pin admits, and the Pythons that it is for."""
    name, version = pin.split("==")
    page = httpx.get(f"{INDEX}/{name}/", timeout=60, verify=ssl.create_default_context())
    links = lxml.html.fromstring(page.raise_for_status().content).iter("a")
    return [
        (parse_wheel_filename(file)[3], SpecifierSet(link.get("data-requires-python", "")))
        for link in links
        if (file := link.text.strip()).endswith(".whl")
        and file.split("-")[1] == str(Version(version))
        and link.get("data-yanked") is None
    ]


def lacking(wheels: dict[str, Wheels], python: tuple, accepted: set[tags.Tag]) -> list[str]:
    return [
        pin
        for pin, found in wheels.items()
        if not any(own & accepted and f"{dotted(python)}.99" in pythons for own, pythons in found)
    ]


if __name__ == "__main__":
    pins = (ROOT / "requirements.txt").read_text().splitlines()[1:]
    with ThreadPoolExecutor(4) as pool:
        wheels = dict(zip(pins, pool.map(wheels_of, pins), strict=True))
    failed = False
    for (system, processor), oldest in OLDEST.items():
        for python in PYTHONS:
            missing = lacking(wheels, python, accepted_tags(python, system, processor, oldest))
            verdict = f"no wheel for {', '.join(missing)}" if missing else f"all {len(pins)} pins"
            print(f"{system} {processor} {dotted(oldest)}, Python {dotted(python)}: {verdict}")
            failed |= bool(missing)
    sys.exit(failed)
