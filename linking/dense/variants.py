"""Ways in which texts shorten and misspell names, to train the encoder without annotations."""

import string
from collections.abc import Callable, Sequence
from random import Random

Change = Callable[[list[str], Random], list[str]]


def _surname(words: list[str], random: Random) -> list[str]:
    return words[-2:] if len(words) > 2 and len(words[-2]) <= 3 else words[-1:]


def _initials_and_surname(words: list[str], random: Random) -> list[str]:
    return [f"{word[0]}." for word in words[:-1]] + words[-1:]


def _surname_first(words: list[str], random: Random) -> list[str]:
    return words[-1:] + words[:-1]


def _some_words(words: list[str], random: Random) -> list[str]:
    """Long words are the likeliest to stay."""
    kept = random.choices(words, [len(word) ** 2 for word in words], k=max(1, len(words) - 1))
    return [word for word in words if word in kept]


def _acronym(words: list[str], random: Random) -> list[str]:
    letters = [word[0].upper() for word in words if word[0].isupper() or len(word) > 5]
    if not 2 <= len(letters) <= 6:
        return words
    joined = "".join(letters)
    return [random.choice([joined, joined, joined.capitalize(), ".".join(letters) + "."])]


def _abbreviated(words: list[str], random: Random) -> list[str]:
    cuts = [random.randint(3, 7) for _ in words]
    return [f"{w[:cut]}." if cut < len(w) else w for w, cut in zip(words, cuts, strict=True)]


def _other_ending(words: list[str], random: Random) -> list[str]:
    """As inflection or translation gives."""
    return [
        word[: len(word) - random.randint(0, 2)]
        + random.choice("aeiou")
        + random.choice(["", "", "", "s", "m", "n"])
        if len(word) > 4 and random.random() < 0.7
        else word
        for word in words
    ]


def _misread(words: list[str], random: Random) -> list[str]:
    """One letter lost, doubled, added or changed, as by OCR or an older spelling."""
    name = " ".join(words)
    at = random.randrange(len(name))
    letter = random.choice(string.ascii_lowercase)
    wrong = random.choice(["", name[at] * 2, name[at] + letter, letter, letter])
    return (name[:at] + wrong + name[at + 1 :]).split()


def _other_case(words: list[str], random: Random) -> list[str]:
    return list(map(random.choice([str.upper, str.lower, str.capitalize]), words))


def _same(words: list[str], random: Random) -> list[str]:
    return words


_PERSON: dict[Change, int] = {
    _surname: 8,
    _initials_and_surname: 2,
    _surname_first: 1,
    _some_words: 2,
    _same: 3,
}
_ORGANISATION: dict[Change, int] = {_acronym: 3, _some_words: 3, _same: 3}
_OTHER: dict[Change, int] = {_some_words: 3, _same: 4}
_SPELLING: dict[Change, int] = {
    _abbreviated: 5,
    _other_ending: 3,
    _misread: 3,
    _other_case: 1,
    _same: 5,
}


def variant(name: str, types: Sequence[str], random: Random) -> str:
    """Some of a name's words, then perhaps another spelling of them."""
    words = name.split()
    shapes = _PERSON if "PER" in types else _ORGANISATION if "ORG" in types else _OTHER
    for changes in (shapes, _SPELLING):
        words = random.choices(list(changes), list(changes.values()))[0](words, random)
    return " ".join(words) or name
