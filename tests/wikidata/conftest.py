import time

import pytest
from django.urls import reverse
from django.utils import timezone

from annotations.models import Document, DocumentVersion, Job, Mention, Origin
from annotations.services.authorities import fetching
from annotations.services.jobs import runner
from annotations.services.knowledge import wikidata
from linking.records import Entity
from linking.wikidata import limiter
from linking.wikidata.lookups import Use, tally
from tests.support.wikidata_server import WikidataServer

ITEMS = [
    Entity("Q90", "Parigi", ("Paris",), "capitale della Francia", ("LOC",), sitelinks=300),
    Entity("Q220", "Roma", (), "capitale d'Italia", ("LOC",), sitelinks=290),
    Entity("Q172599", "Giacomo Leopardi", (), "poeta", ("PER",), "1798-06-29", "1837-06-14", 80),
    Entity("Q1067", "Dante Alighieri", (), "poeta", ("PER",), "1265", "1321", 200),
    Entity("Q1048", "Gaio Giulio Cesare", (), "dittatore", ("PER",), "-0100", "-0044-03-15", 210),
]


def fetch(*surfaces, language="it"):
    fetching.fetch_and_wait(tally(map(Use, surfaces)), language)


@pytest.fixture
def items():
    return ITEMS


@pytest.fixture
def server(settings, items, monkeypatch):
    """The stand-in, with live look-ups still off."""
    monkeypatch.setattr(limiter, "SLOW_SECONDS", 60)  # A busy test machine earns no pause.
    with WikidataServer(items) as running:
        settings.DELICATE_WIKIDATA_API, settings.DELICATE_WIKIDATA_RATE = running.api, 10**6
        yield running


@pytest.fixture
def live(server, db):
    wikidata.set_contact("operator@example.org")
    return server


@pytest.fixture
def later(monkeypatch):
    """Moves the limiter's clock on, and makes the waiting jobs due."""

    def move(seconds):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + seconds)
        Job.objects.update(not_before=timezone.now())

    return move


@pytest.fixture
def work():
    """Runs the jobs that talk to Wikidata until each is done or has to wait."""
    return lambda: runner.drain(*wikidata.KINDS)


@pytest.fixture
def names(project):
    """Makes a document that holds these names, tagged and undecided."""

    def make(*surfaces, into=project):
        text = " ".join(surfaces)
        document = Document.objects.create(
            project=into, path=f"{into.documents.count()}.txt", format="text", detected=True
        )
        document.current = DocumentVersion.objects.create(
            document=document, number=1, length=len(text), text=text, content=text.encode()
        )
        document.save()
        mentions, start = [], 0
        for surface in surfaces:
            mention = Mention(project=into, document=document, origin=Origin.MARKUP)
            mentions.append(mention.place(text, start, start + len(surface)))
            start += len(surface) + 1
        return Mention.objects.bulk_create(mentions)

    return make


@pytest.fixture
def answer(client, project, editor):
    """Presses one of the desk's buttons on a mention."""

    def press(mention, value):
        form = {"answer": value, "seen": f"{mention.pk}:{mention.revision}", "editor": editor.pk}
        return client.post(reverse("review-queue", args=[project.slug]), form)

    return press
