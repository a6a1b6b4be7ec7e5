"""The one way in which names are compared."""

import re

from anyascii import anyascii

_WORD = re.compile(r"[a-z0-9]+")


def fold(name: str) -> str:
    """Lower-case ASCII words without accents or punctuation: "Müller, J." gives "muller j"."""
    return " ".join(_WORD.findall(anyascii(name).lower()))
