"""How often matching by name alone offers the right entity, on ENEIDE's training split."""

import sys
from statistics import mean

from benchmarks.common import DATA
from linking.kb import KnowledgeBase
from linking.tables import read_table


def training_names(*corpora: str) -> list[tuple[str, str, str]]:
    """The distinct triples of surface, type and identifier."""
    paths = (DATA / "eneide" / corpus / "annotations_train.csv" for corpus in corpora)
    rows = (row for path in paths for row in read_table(path, ["surface"]))
    return sorted({(row["surface"], row["type"], row["identifier"]) for row in rows})


def recall(kb: KnowledgeBase, answers: list[tuple[str, str, str]], limit: int) -> float:
    """In per cent of those whose entity is in the knowledge base."""
    known = kb.get(id for *_, id in answers)
    answers = [answer for answer in answers if answer[2] in known]
    found = kb.match([(surface, type) for surface, type, _ in answers], 50)
    pairs = zip(answers, found, strict=True)
    return 100 * mean(id in [match.id for match in matches[:limit]] for (*_, id), matches in pairs)


if __name__ == "__main__":
    for corpus in ("DZ", "AMD"):
        for limit in (20, 50):
            share = recall(KnowledgeBase(sys.argv[1]), training_names(corpus), limit)
            print(f"{corpus} at {limit}: {share:.1f}")
