"""The systems for which every pinned package has a wheel. scripts/check_wheels.py proves it."""

import platform
import sys

PYTHONS = [(3, 11), (3, 12), (3, 13)]
# By system and processor: the oldest macOS, or on Linux the oldest glibc.
OLDEST = {
    ("Linux", "x86_64"): (2, 28),
    ("Linux", "aarch64"): (2, 28),
    ("Darwin", "arm64"): (15, 0),
    ("Windows", "AMD64"): (),
}


def dotted(version: tuple) -> str:
    return ".".join(map(str, version))


def refusal(python: tuple, system: str, processor: str, release: str) -> str:
    """Why DELICATE cannot be installed there, or nothing. `release` is macOS's or glibc's."""
    why = "a package that it needs has no build for"
    if python not in PYTHONS:
        wanted = f"{dotted(PYTHONS[0])} to {dotted(PYTHONS[-1])}"
        return f"DELICATE needs Python {wanted}: {why} Python {dotted(python)}."
    oldest = OLDEST.get((system, processor))
    if oldest is None:
        name = "macOS" if system == "Darwin" else system
        return f"DELICATE cannot be installed here: {why} {name} on {processor}."
    if tuple(int(n) for n in f"{release}.0".split(".")[:2] if n) < oldest:
        name = "macOS" if system == "Darwin" else "glibc"
        return f"DELICATE needs {name} {dotted(oldest)} or later: {why} {release or 'this system'}."
    return ""


def check_this_one() -> None:
    release = platform.mac_ver()[0] or platform.libc_ver()[1]
    if reason := refusal(sys.version_info[:2], platform.system(), platform.machine(), release):
        sys.exit(reason)
