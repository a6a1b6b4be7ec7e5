import re
from dataclasses import asdict

import pytest

from annotations.models import DocumentVersion, Mention, Suggestion
from annotations.services.knowledge.base import knowledge_base
from annotations.services.review import decisions
from annotations.services.suggestions.suggestions import Candidate
from linking.records import Entity

ITEMS = {
    item.id: item
    for item in [
        Entity("Q1", "Giovanni Amendola", (), "liberal politician", ("PER",), "1882", "1926"),
        Entity("Q2", "Giorgio Amendola", (), "communist politician", ("PER",), "1907", "1980"),
        Entity("Q3", "Roma", (), "capital of Italy", ("LOC",)),
    ]
}


@pytest.fixture
def items(own_knowledge_base):
    knowledge_base().add(ITEMS.values())
    return ITEMS


@pytest.fixture
def write(project):
    """Makes a document from a text with its names in [brackets], and returns its mentions."""

    def make(marked, into=project):
        text = re.sub(r"[\[\]]", "", marked)
        number = into.documents.count() + 1
        document = into.documents.create(
            path=f"{number}.txt", title=f"Letter {number}", format="text", date="1924", year=1924
        )
        document.current = DocumentVersion.objects.create(
            document=document, number=1, length=len(text), text=text, content=text.encode()
        )
        document.save()
        return Mention.objects.bulk_create(
            Mention(project=into, document=document, type="PER", origin="markup").place(
                text, name.start() - 2 * n, name.end() - 2 * n - 2
            )
            for n, name in enumerate(re.finditer(r"\[.*?\]", marked))
        )

    return make


@pytest.fixture
def decide():
    """Answers as the mentions now stand: with a key, or with a state. Returns the batch."""

    def answer(user, mentions, key="", state="linked", **more):
        seen = Mention.objects.filter(pk__in=[m.pk for m in mentions]).values_list("pk", "revision")
        given = decisions.Answer(state, key, **more)
        return decisions.decide(user, mentions[0].project, dict(seen), given).batch

    return answer


@pytest.fixture
def suggest():
    """Stores a suggestion as the worker would: suggest(mentions, Q1=0.9, Q2=0.05)."""

    def store(mentions, provisional=False, **odds):
        candidates = [
            asdict(Candidate.of(ITEMS.get(key, Entity(key, key)), probability=p))
            for key, p in odds.items()
        ]
        best, probability = next(iter(odds.items()), ("NIL", 0))
        for mention in mentions:
            stored = {"candidates": candidates, "none": 1 - sum(odds.values())}
            Suggestion.objects.update_or_create(
                mention=mention, defaults=stored | {"provisional": provisional}
            )
        rows = Mention.objects.filter(pk__in=[m.pk for m in mentions])
        rows.update(suggested=best, probability=probability, stale=0)

    return store


@pytest.fixture
def answers():
    """What each mention now says: its entry's QID or label, or else its state."""

    def read(mentions):
        rows = Mention.objects.in_bulk([m.pk for m in mentions])
        now = [rows[m.pk] for m in mentions]
        return [m.entity.qid or m.entity.label if m.entity else m.state for m in now]

    return read
