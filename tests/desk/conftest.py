import re
from dataclasses import asdict

import pytest
from lxml import html

from annotations.formats import documents as formats
from annotations.models import Document, DocumentVersion, Mention, Suggestion
from annotations.services.knowledge.base import knowledge_base
from annotations.services.suggestions import suggestions
from linking.records import Entity
from tests.accessibility import logged_in_page
from tests.support.bad_network import BadNetwork

ITEMS = [
    Entity("Q90", "Parigi", (), "capital of France", ("LOC",)),
    Entity("Q220", "Roma", (), "capital of Italy", ("LOC",), "-0753"),
    Entity("Q1", "Vincenzo Monti", (), "poet", ("PER",), "1754", "1828"),
    Entity("Q2", "Mario Monti", (), "economist", ("PER",), "1943"),
]


@pytest.fixture
def items():
    knowledge_base().add(ITEMS)


@pytest.fixture
def score(project):
    """Stores what a worker would: score(mention, Q1=0.7, Q2=0.2)."""

    def store(mention, **chances):
        known = {item.id: item for item in ITEMS}
        candidates = [
            asdict(
                suggestions.Candidate.of(known[qid], probability=p, reasons=["the name matches"])
            )
            for qid, p in chances.items()
        ]
        stored = {"none": 1 - sum(chances.values()), "candidates": candidates}
        Suggestion.objects.update_or_create(mention=mention, defaults=stored)
        suggestions.summarise(mention, suggestions.offers(project, [mention])[mention.pk])
        mention.priority = 1 - mention.probability
        mention.save(update_fields=["suggested", "probability", "priority"])
        return mention

    return store


@pytest.fixture
def letter(project, items):
    """Makes a TEI document from the contents of its body. [[Words]] are a tagged person."""

    def make(body, year=1820, **more):
        body = re.sub(r"\[\[(.*?)\]\]", r"<persName>\1</persName>", body)
        data = f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body>{body}</body></text></TEI>'
        path = f"{project.documents.count() + 1}.xml"
        read = formats.read(data.encode(), path)
        document = Document.objects.create(
            project=project, path=path, format="tei", date=str(year), year=year, **more
        )
        document.current = DocumentVersion.objects.create(
            document=document,
            number=1,
            length=len(read.text),
            text=read.text,
            blocks=[[b.start, b.end, b.kind, b.anchor] for b in read.blocks],
            content=data.encode(),
        )
        document.save()
        for name in read.names:
            mention = Mention(project=project, document=document, type=name.type, origin="markup")
            mention.place(read.text, name.start, name.end).save()
        return document

    return make


@pytest.fixture
def montis(letter, score):
    """Makes a letter with these names, each less doubtful than the one before."""

    def make(*names, **more):
        document = letter("".join(f"<p>Scrissi a [[{name}]] ieri.</p>" for name in names), **more)
        mentions = enumerate(document.mentions.order_by("start"))
        return [score(mention, Q1=0.6 + n / 1000, Q2=0.2) for n, mention in mentions]

    return make


class Tab:
    """A page of the desk as a browser holds it: pressing a key posts its form."""

    def __init__(self, client, address):
        self.client = client
        self._show(client.get(address, follow=True))

    def _show(self, response):
        self.response = response
        if response.status_code == 200:
            self.page = html.fromstring(response.text)
            self.text = " ".join(self.page.text_content().split())
        return response

    @property
    def shown(self):
        return [int(v.partition(":")[0]) for v in self.page.xpath("//*[@name='seen']/@value")]

    def press(self, key, untick=(), stay=False, **fields):
        form = self.page.find_class("desk")[0]
        data = {}
        for name, value in form.form_values():
            if name != "seen" or int(value.partition(":")[0]) not in untick:
                data.setdefault(name, []).append(value)
        buttons = [b for b in form.iter("button") if key in b.get("data-key", "").split()]
        data["answer"] = buttons[0].get("value") if buttons else key
        address = buttons[0].get("formaction", form.action) if buttons else form.action
        headers = {"HX-Request": "true"}
        response = self.client.post(address, data | fields, follow=True, headers=headers)
        return response if stay else self._show(response)


@pytest.fixture
def tab(client, editor):
    client.force_login(editor)
    return lambda address="": Tab(client, f"/p/letters/review/{address}")


@pytest.fixture
def network(live_server):
    with BadNetwork(live_server.url) as network:
        yield network


@pytest.fixture
def page(browser, network, client, editor):
    """The editor's tab in Chromium. All its requests pass through `network`."""
    page = logged_in_page(browser, network, client, editor)
    yield page
    page.context.close()
    assert not page.faults
