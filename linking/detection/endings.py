"""Endings that an edition leaves outside its tags: "<name>Wien</name>er", "<name>Byron</name>s".

Nothing is cut off a word unless the project's own tagged documents do so.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from linking.detection.register import EXACT, RegisterIndex
from linking.detection.tokens import words_of
from linking.records import Document

LEAST_USES = 3
_REST_OF_WORD = re.compile(r"[^\W\d_]{1,8}\b")


def _exact_part(name: str, register: RegisterIndex) -> int:
    words = words_of(name)
    found = register.lookup(words) if words else None
    return found[1].part if found and found[0] == EXACT else 0


def ending_of(surface: str, endings: Iterable[str], register: RegisterIndex) -> str:
    """The one of these endings without which the words are a name in the register, or nothing."""
    for ending in endings:
        if surface.endswith(ending) and surface[: -len(ending)][-1:].isalpha():
            part = _exact_part(surface[: -len(ending)], register)
            if _exact_part(surface, register) < part:
                return ending
    return ""


def learn_endings(documents: Sequence[Document], register: RegisterIndex) -> tuple[str, ...]:
    """Those that are cut off listed names more often than they are kept."""
    cut: Counter[str] = Counter()
    whole = []
    for document in documents:
        for mention in document.mentions:
            if (rest := _REST_OF_WORD.match(document.text, mention.end)) and rest[0].islower():
                cut[ending_of(document.surface(mention) + rest[0], [rest[0]], register)] += 1
            else:
                whole.append(document.surface(mention))
    common = [ending for ending, uses in cut.most_common() if ending and uses >= LEAST_USES]
    kept = Counter(ending_of(surface, common, register) for surface in whole)
    return tuple(ending for ending in common if cut[ending] > kept[ending])
