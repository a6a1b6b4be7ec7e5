"""Full-text search, tagging and indexing, at 5,000 letters and 100,000 mentions for each scale.

The letters are made up: 500 words each from a vocabulary of 150,000, and 22 names of which 20 are
tagged. Words and names follow Zipf's law, and so do the queries. 500 of the letters go through the
real import, to be indexed and tagged against the clock; the rest are written into the database.
"""

import random
import re
import statistics
import tempfile
import time
import zipfile
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable
from html import unescape
from itertools import accumulate
from pathlib import Path
from typing import Any

from benchmarks.common import DATA, seconds, start_django

LETTERS, IMPORTED, WORDS, NAMES, TAGGED = 5000, 500, 500, 22, 20
VOCABULARY = 150_000
QUERIES = 40
MISSED = "Genebrardo"
SYLLABLES = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiouà"]
TEI = (
    '<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><profileDesc><creation>'
    '<date when="1820"/></creation></profileDesc></teiHeader><text><body>{}</body></text></TEI>'
)


class Language:
    def __init__(self, names: int) -> None:
        self.chance = random.Random(0)
        lengths = (min(1 + len(str(rank)) // 2 + rank % 2, 4) for rank in range(VOCABULARY))
        self.words = [self._made_up(syllables) for syllables in lengths]
        self.names = [self._made_up(3).title() for _ in range(names)]
        self.weights = list(accumulate(1 / rank for rank in range(1, max(VOCABULARY, names) + 1)))

    def _made_up(self, syllables: int) -> str:
        return "".join(self.chance.choices(SYLLABLES, k=syllables))

    def draw(self, among: list[Any], count: int = 1) -> list[Any]:
        total = self.weights[len(among) - 1]
        return [among[bisect(self.weights, self.chance.random() * total)] for _ in range(count)]

    def letter(self) -> list[tuple[str, str]]:
        """Pairs of some words and the name that follows them."""
        names = self.draw(self.names, NAMES)
        return [(" ".join(self.draw(self.words, WORDS // NAMES)), name) for name in names]


def run(scale: int) -> dict[str, float | str]:
    start_django()
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client

    from annotations.services.projects import projects

    lead = User.objects.create(username=f"lead-{time.time_ns()}", is_staff=True)
    project = projects.create(lead, lead.username)
    language = Language(LETTERS * scale * TAGGED // 12)
    _fill(project, language, LETTERS * scale - IMPORTED)
    figures: dict[str, float | str] = {"database": connection.vendor}
    figures["index_all_s"] = _index(project)
    figures |= _import(project, language)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")
    client = Client(headers={"host": "localhost"})
    client.force_login(lead)
    figures |= {"documents": project.documents.count(), "mentions": project.mentions.count()}
    figures |= _searches(client, f"/p/{project.slug}/search/", language)
    figures |= _tagging(client, project)
    return figures | _real_edition(lead.username)


def _fill(project: Any, language: Language, count: int) -> None:
    from django.db import transaction

    from annotations.models import Document, DocumentVersion, Mention

    for first in range(0, count, 500):
        with transaction.atomic():
            documents = Document.objects.bulk_create(
                Document(
                    project=project, path=f"{n:06}.txt", format="text", date=str(year), year=year
                )
                for n in range(first, min(first + 500, count))
                for year in [1800 + 40 * n // count]
            )
            mentions = []
            for document in documents:
                text = ""
                for number, (words, name) in enumerate(language.letter()):
                    text += f"{words} {name}, "
                    if number < TAGGED:
                        mention = Mention(project=project, document=document, origin="markup")
                        mentions.append(
                            mention.place(text, len(text) - len(name) - 2, len(text) - 2)
                        )
                document.current = DocumentVersion.objects.create(
                    document=document, number=1, length=len(text), text=text, content=text.encode()
                )
                document.save(update_fields=["current"])
            Mention.objects.bulk_create(mentions)


def _index(project: Any) -> float:
    from annotations.services.search import indexing

    return seconds(lambda: all(iter(lambda: indexing.step(project), False)))


def _import(project: Any, language: Language) -> dict[str, float]:
    from annotations.services.imports import importing

    with tempfile.TemporaryDirectory() as folder:
        for number in range(IMPORTED):
            tagged = [f"{words} <persName>{name}</persName>" for words, name in language.letter()]
            body = f"<p>{MISSED} {',<lb/> '.join(tagged[:TAGGED])}</p>"
            Path(folder, f"imported-{number}.xml").write_text(TEI.format(body), "utf-8")
        imported = seconds(lambda: importing.import_paths(None, project, [Path(folder)]))
    return {"index_share_of_import": _index(project) / imported}


def _real_edition(name: str) -> dict[str, float]:
    from annotations.services.imports import importing
    from annotations.services.projects import projects

    source = DATA / "running" / "estournelles.zip"
    if not zipfile.is_zipfile(source):
        return {}
    project = projects.create(None, f"Estournelles {name}")
    imported = seconds(lambda: importing.import_paths(None, project, [source]))
    return {"index_share_of_estournelles_import": _index(project) / imported}


def _searches(client: Any, address: str, language: Language) -> dict[str, float]:
    """The whole page. `filled` adds the requests by which it goes on until it has 100 lines."""

    def name() -> str:
        return language.draw(language.names)[0]

    kinds: dict[str, Callable[[], dict[str, object]]] = {
        "name": lambda: {"q": name()},
        "word": lambda: {"q": language.draw(language.words)[0]},
        "phrase": lambda: {"q": " ".join(language.draw(language.words, 2))},
        "prefix": lambda: {"q": f"{name()[:4]}*"},
        "near": lambda: {"q": f"{name()}~"},
        "untagged": lambda: {"q": name(), "show": "untagged"},
        "dated": lambda: {"q": name(), "first_year": 1825, "last_year": 1835},
    }
    figures = {"first_near_search_ms": 1000 * seconds(lambda: client.get(address, {"q": "word~"}))}
    times = defaultdict(list)
    for kind, asked in kinds.items():
        for _ in range(QUERIES):
            query, started = asked(), time.perf_counter()
            page = client.get(address, query)
            times[kind].append(time.perf_counter() - started)
            times["search"].append(times[kind][-1])
            assert page.status_code == 200
            while going_on := re.search(r'hx-get="(\?[^"]*)" hx-trigger="load"', page.text):
                page = client.get(address + unescape(going_on[1]), headers={"HX-Request": "true"})
            times["filled"].append(time.perf_counter() - started)
    for kind, taken in times.items():
        figures[f"{kind}_p95_ms"] = 1000 * statistics.quantiles(taken, n=20, method="inclusive")[-1]
    return figures


def _tagging(client: Any, project: Any) -> dict[str, float]:
    """500 hits, each in a TEI file of its own."""
    api = f"/api/projects/{project.slug}/hits"
    found = client.get(f"{api}/search/", {"q": MISSED, "limit": IMPORTED}).json()["results"]
    body = {"places": [hit["place"] for hit in found], "label": MISSED, "type": "PER"}
    figures = {"tag_500_s": seconds(lambda: client.post(f"{api}/tag/", body, "application/json"))}
    entry = project.entities.get(label=MISSED)
    assert entry.mentions.count() == IMPORTED
    more = f"/p/{project.slug}/register/{entry.pk}/more/"
    return figures | {"find_more_s": seconds(lambda: client.get(more))}
