"""How names are compared, and which parts of a text they take up."""

import re
from collections.abc import Iterable

from anyascii import anyascii

_WORD = re.compile(r"[a-z0-9]+")


def fold(name: str) -> str:
    """Lower-case ASCII words without accents or punctuation: "Müller, J." gives "muller j"."""
    return " ".join(_WORD.findall(anyascii(name).lower()))


class Taken:
    """The characters of a text that some spans cover."""

    def __init__(self, text: str, spans: Iterable[tuple[int, int]]) -> None:
        self._marks = bytearray(len(text))
        for span in spans:
            self.add(*span)

    def add(self, start: int, end: int) -> None:
        self._marks[start:end] = b"\1" * (end - start)

    def overlaps(self, start: int, end: int) -> bool:
        return 1 in self._marks[start:end]
