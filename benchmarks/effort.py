"""Editor actions per mention: a simulated editor reviews an edition whose links are hidden.

EFFORT chooses the runs, as in EFFORT="moro:groups dz:queue". The corpus is moro or dz. The way is
groups, queue (one by one) or fixed (groups, without learning). It needs DELICATE_KB.
"""

import os
import sys
import tempfile
import time
from io import StringIO
from pathlib import Path
from typing import Any

from benchmarks.common import start_django
from benchmarks.support import corpora
from linking.records import Document

CORPORA = {"moro": corpora.moro, "dz": lambda: corpora.of_eneide("DZ", "train", "dev")}
# In use, a worker re-scores within seconds of each answer, and retrains far more often than this.
RESCORE_AFTER_SHARE, RESCORE_AFTER_LEAST = 0.3, 40
RETRAIN_AT_SHARES = (0.3, 0.7, 0.9)


def run(scale: int) -> dict[str, float | str]:
    start_django()
    from annotations.services.knowledge.base import knowledge_base
    from annotations.services.learning import scoring

    if not knowledge_base().state().entities:
        return {"effort": "not measured: set DELICATE_KB to a knowledge base"}
    figures: dict[str, float | str] = {}
    for variant in os.environ.get("EFFORT", "moro:groups").split():
        corpus, way = variant.split(":")
        started = time.process_time()
        project, gold = import_unlinked(f"{corpus} {way}", CORPORA[corpus]())
        scoring.score_all(project)
        found = replay(project, gold, way) | {"CPU seconds": time.process_time() - started}
        figures |= {f"{variant}, {name}": value for name, value in found.items()}
    return figures


def replay(
    project: Any, gold: dict[int, str], way: str, retrain: bool = True
) -> dict[str, float | str]:
    from django.contrib.auth.models import User

    from annotations.models import Role, Suggestion
    from benchmarks.support.editor import Editor

    user = User.objects.create_user(project.slug)
    project.memberships.create(user=user, role=Role.EDITOR)
    worker = Worker(project, len(gold), RETRAIN_AT_SHARES if retrain else ())
    if way == "fixed":
        # As if the model had seen every later answer, so that none is mixed into its suggestions.
        Suggestion.objects.filter(mention__project=project).update(batch=2**62)
    editor = Editor(user, project, gold, (lambda _: None) if way == "fixed" else worker.follow)
    by_group = editor.review_by_group
    {"groups": by_group, "fixed": by_group, "queue": editor.review_one_by_one}[way]()
    return {
        "actions per mention": editor.cost / len(gold),
        "the same with the keys for a spelling": (editor.cost - editor.saved_by_keys) / len(gold),
        "mentions": len(gold),
        "entities": len(set(gold.values())),
        "wrong at the end": editor.wrong(),
        "actions": ", ".join(f"{count} {action}" for action, count in editor.actions.most_common()),
        "retrainings": worker.retrainings,
        "rescorings": worker.rescorings,
    }


class Worker:
    """Does in the editor's pauses what the real one does in the background."""

    def __init__(self, project: Any, total: int, shares: tuple[float, ...]) -> None:
        self.project, self.total, self.shares = project, total, shares
        self.decided = self.scored_at = self.retrainings = self.rescorings = 0

    def follow(self, settled: int) -> None:
        from annotations.services.learning import scoring, training

        self.decided += settled
        pause = max(RESCORE_AFTER_LEAST, RESCORE_AFTER_SHARE * (self.total - self.scored_at))
        if self.decided - self.scored_at < pause:
            return
        if any(self.scored_at < share * self.total <= self.decided for share in self.shares):
            training.retrain_ranker(self.project)
            self.retrainings += 1
        scoring.score_all(self.project)
        self.rescorings += 1
        self.scored_at = self.decided
        print(f"{self.decided:,} of {self.total:,} decided", file=sys.stderr, flush=True)


def import_unlinked(name: str, corpus: list[Document]) -> tuple[Any, dict[int, str]]:
    """A project with the texts and their names, but no link and no register; and the answers."""
    from django.core.management import call_command

    from annotations.services.projects import projects

    answers = {(d.id, m.start, m.end): m.answer for d in corpus for m in d.mentions if m.answer}
    with tempfile.TemporaryDirectory() as folder:
        texts, names = corpora.write_unlinked(corpus, Path(folder))
        call_command("import_documents", name, texts, stdout=StringIO())
        call_command("import_decisions", name, names, stdout=StringIO())
    project = projects.find(name)
    rows = project.mentions.values_list("pk", "document__path", "start", "end")
    gold = {pk: answers[path, start, end] for pk, path, start, end in rows}
    assert len(gold) == len(answers) and not project.entities.exists()
    return project, gold
