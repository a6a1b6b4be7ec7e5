"""The pattern of an edition's ids: learning it, and making the next id.

A pattern is literal text with placeholders. `{0000}` is a number of at least that many digits.
`{name}`, `{surname}` and `{forename}` are ASCII words, in the case in which the placeholder is
spelled; `{Surname:4}` keeps four letters, and `{name-}` joins the words with a hyphen. `{label}`
is the entry's name as it stands.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import count, product

from annotations.formats.core.names import legal_id, split_name
from linking.text import fold

PLACEHOLDER = re.compile(r"\{(?:(0+)|(name|surname|forename|label)([-_.]?)(?::([1-9]))?)\}", re.I)
PLAIN = "{name-}"
MAX_ID_LENGTH = 60

_PARTICLES = frozenset(
    ["von", "van", "de", "der", "den", "di", "da", "del", "della", "du", "la", "le", "zu"]
)
_SAMPLE = 60


def _words(placeholder: re.Match[str], label: str) -> str:
    _, part, joint, length = placeholder.groups("")
    if part.lower() == "label":
        return label
    surname, forename = split_name(label)
    text = {"name": label, "surname": surname, "forename": forename}[part.lower()]
    words = [
        word for word in fold(text).split() if part.lower() != "forename" or word not in _PARTICLES
    ]
    case = str.upper if part.isupper() else str.capitalize if part[0].isupper() else str.lower
    if length:
        return case(joint.join(words)[: int(length)])
    return joint.join(map(case, words))[:MAX_ID_LENGTH]


def _fill(pattern: str, label: str) -> str:
    """The pattern with only its number left open."""
    return PLACEHOLDER.sub(lambda found: found[0] if found[1] else _words(found, label), pattern)


class IdMaker:
    """Gives out ids that are not among `taken`, each with the next number of its kind."""

    def __init__(self, taken: Collection[str]) -> None:
        self.taken = set(taken)
        self._highest: dict[tuple[str, str], int] = {}

    def next(self, pattern: str, label: str) -> str:
        text = _fill(pattern or PLAIN, label)
        if number := re.search(r"\{(0+)\}", text):
            around = text[: number.start()], text[number.end() :]
            if around not in self._highest:
                form = re.compile("([0-9]{1,18})".join(map(re.escape, around)))
                found = filter(None, map(form.fullmatch, self.taken))
                self._highest[around] = max((int(match[1]) for match in found), default=0)
            numbers = count(self._highest[around] + 1)
            ids: Iterator[str] = (str(n).zfill(len(number[1])).join(around) for n in numbers)
        else:
            stem = text or "entry"
            ids = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        # An id that is to stand in a list must be an xml:id. Keys and addresses need not be.
        free_form = (
            "{label}" in pattern or ":" in PLACEHOLDER.sub("", pattern) or pattern.startswith("{0")
        )
        id = next(
            id for id in (i if free_form else legal_id(i) for i in ids) if id not in self.taken
        )
        self.taken.add(id)
        return id


def learn_pattern(entries: Sequence[tuple[str, str]]) -> str:
    """The pattern that fits most of these ids, each given with its entry's label."""
    if not entries:
        return ""
    ids = [id for id, _ in entries]
    if pattern := _numbered_pattern(entries):
        return pattern
    if 3 * sum(" " in id for id in ids) > len(ids):
        return "{label}"
    common = re.match(r".*[-_./#:]|", posixpath.commonprefix(ids) if len(ids) > 1 else "")
    prefix, sample = common[0] if common else "", entries[:: len(entries) // _SAMPLE + 1]

    def fit(pattern: str) -> float:
        made = ((id.removeprefix(prefix), _fill(pattern, label)) for id, label in sample)
        return sum((len(start) / len(id)) ** 3 for id, start in made if id and id.startswith(start))

    best = max(_name_patterns(), key=fit)
    return prefix + best + "{0}" * (2 * sum(id[-1].isdigit() for id in ids) > len(ids))


def _numbered_pattern(entries: Sequence[tuple[str, str]]) -> str:
    """Nothing unless most ids are one prefix and a number."""
    matches = (re.fullmatch(r"(.*?)([0-9]+)([a-z]{0,6})", id) for id, _ in entries)
    if not (numbered := list(filter(None, matches))):
        return ""
    prefix, uses = Counter(match[1] for match in numbered).most_common(1)[0]
    named = len(prefix) > 3 and all(fold(prefix)[:3] in fold(label) for _, label in entries)
    widths = Counter(
        len(match[2]) for match in numbered if match[1] == prefix and match[2][0] == "0"
    )
    zeros = "0" * (widths.most_common(1)[0][0] if widths else 1)
    return f"{prefix}{{{zeros}}}" if 2 * uses > len(entries) and not named else ""


def _name_patterns() -> Iterator[str]:
    """The plainest first, since it wins a tie."""
    for case, joint in product((str.lower, str.capitalize, str.upper), ("-", "_", "", ".")):
        name, surname, forename = map(case, ("name", "surname", "forename"))
        yield f"{{{name}{joint}}}"
        yield f"{{{surname}{joint}}}"
        yield f"{{{surname}{joint}}}{joint}{{{forename}{joint}}}"
        yield f"{{{forename}{joint}}}{joint}{{{surname}{joint}}}"
        for length in ("", ":3", ":4", ":5", ":6"):
            yield f"{{{name}{length}}}"
            yield from (f"{{{surname}{length}}}{joint}{{{forename}:{n}}}" for n in (1, 2, 3))
