"""How alike two names are, allowing for abbreviation, inflection, old spelling and bad OCR."""

import re
from functools import lru_cache

from rapidfuzz.distance import Indel

from linking.text import fold

_PARTICLES = re.compile(r"^(?:[^\W\d_]{1,3}(?:\s+|['’]\s*))+")
# Letters that spelling has confused between centuries and between European languages.
_DIGRAPHS = re.compile(r"ph|ae|oe|[cp]t|h")
_SOUNDS = {"ph": "f", "ae": "e", "oe": "e", "ct": "t", "pt": "t", "h": ""}
_LETTERS = str.maketrans("jykqwvxz", "iiccuuss", ".")
_DOUBLED = re.compile(r"(.)\1+")
_NUMERAL = re.compile(r"x{0,3}(?:ix|iv|v?i{0,3})")
LONGEST_NAME = 200


@lru_cache(maxsize=50_000)
def name_of(surface: str) -> str:
    """The key under which a surface is remembered: "il Forc." and "FORC." give "forc.".

    It is folded, but keeps the full stops that mark words as cut short.
    """
    surface = surface.strip()[:LONGEST_NAME]
    particles = _PARTICLES.match(surface)
    if particles and particles[0].islower() and surface[particles.end() :][:1].isupper():
        surface = surface[particles.end() :]
    *stopped, rest = map(fold, surface.split("."))
    words = " ".join([*(f"{piece}." for piece in stopped if piece), rest]).split()
    if len(words) > 1 and all(len(word.rstrip(".")) == 1 for word in words):
        return "".join(words).replace(".", "")
    return " ".join(words) or surface


@lru_cache(maxsize=50_000)
def skeleton(name: str) -> str:
    """A folded name without the differences that "Aristophanes" and "Aristofanes" show."""
    plain = _DIGRAPHS.sub(lambda found: _SOUNDS[found[0]], name).translate(_LETTERS)
    return _DOUBLED.sub(r"\1", plain)


@lru_cache(maxsize=50_000)
def initials(name: str) -> str:
    """The acronym of a name of several words, otherwise nothing."""
    letters = "".join(word[0] for word in name.split() if len(word) > 3)
    return letters if len(letters) > 1 else ""


@lru_cache(maxsize=50_000)
def _word_likeness(a: str, b: str) -> float:
    short, long = sorted((a, b), key=lambda word: len(word.rstrip(".")))
    cut = short.endswith(".") or len(short) == 1
    short, long = short.rstrip("."), long.rstrip(".")
    if short == long:
        return 1.0
    if _NUMERAL.fullmatch(short) and _NUMERAL.fullmatch(long):
        return 0.0
    bare, longer = skeleton(short), skeleton(long)
    begins = long.startswith(short) or (len(bare) > 2 and longer.startswith(bare))
    if cut and begins:
        return 0.85 if len(short) > 2 else 0.5
    if len(short) < 4:
        return 0.0
    likeness = Indel.normalized_similarity(bare, longer) + 0.05 * (bare[:2] == longer[:2])
    return max(1.7 * (likeness - 0.5) if likeness > 0.72 else 0.0, 0.4 * begins)


def _weight(word: str) -> int:
    if len(word) > 1 and _NUMERAL.fullmatch(word.rstrip(".")):
        return 5
    return min(len(word), 6) if len(word) > 2 else 1


@lru_cache(maxsize=50_000)
def _weighed(name: str) -> tuple[tuple[str, float], ...]:
    """The words of a name with their shares of it; articles and initials count for little."""
    weights = [(word, _weight(word)) for word in name.split()[:12]]
    total = sum(weight for _, weight in weights)
    return tuple((word, weight / total) for word, weight in weights)


@lru_cache(maxsize=50_000)
def overlap(a: str, b: str) -> tuple[float, float]:
    """The share of folded name `a` that `b` accounts for, and the share of `b` that `a` does."""
    if a == b:
        return 1.0, 1.0
    if a and b and (a == initials(b) or b == initials(a)):
        return 0.8, 0.8
    others = _weighed(b)
    found = [0.0] * len(others)
    forward = 0.0
    for word, weight in _weighed(a):
        best = 0.0
        for index, (other, share) in enumerate(others):
            if likeness := _word_likeness(word, other):
                best = max(best, likeness)
                found[index] = max(found[index], likeness * share)
        forward += best * weight
    return forward, sum(found)


def spelling_likeness(a: str, b: str) -> float:
    return Indel.normalized_similarity(skeleton(a), skeleton(b))


def stems(text: str) -> list[str]:
    """The beginnings of the longer words of a folded text, which survive inflection."""
    return [word[:5] for word in text.replace(".", "").split() if len(word) > 3]
