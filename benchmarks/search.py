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
from collections import defaultdict
from collections.abc import Callable
from html import unescape
from pathlib import Path
from typing import Any

import numpy as np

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
        self.chance, self.numbers = random.Random(0), np.random.default_rng(0)
        lengths = (min(1 + len(str(rank)) // 2 + rank % 2, 4) for rank in range(VOCABULARY))
        self.words = [self._made_up(syllables) for syllables in lengths]
        self.names = [self._made_up(3).title() for _ in range(names)]
        self.weights = (1 / np.arange(1, max(VOCABULARY, names) + 1)).cumsum()

    def _made_up(self, syllables: int) -> str:
        return "".join(self.chance.choices(SYLLABLES, k=syllables))

    def draw(self, among: list[Any], count: int = 1) -> list[Any]:
        drawn = self.numbers.random(count) * self.weights[len(among) - 1]
        return [among[index] for index in self.weights.searchsorted(drawn).tolist()]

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
    from annotations.services.database import bulk

    for first in range(0, count, 2000):
        with transaction.atomic():
            documents = Document.objects.bulk_create(
                Document(project=project, path=f"{n:06}.txt", date=str(year), year=year)
                for n in range(first, min(first + 2000, count))
                for year in [1800 + 40 * n // count]
            )
            versions, names = [], []
            for document in documents:
                text = ""
                for number, (words, name) in enumerate(language.letter()):
                    start, text = len(text) + len(words) + 1, f"{text}{words} {name}, "
                    if number < TAGGED:
                        names.append((document.pk, start, start + len(name), name, name.lower()))
                versions.append(
                    DocumentVersion(document=document, number=1, length=len(text), text=text)
                )
            DocumentVersion.objects.bulk_create(versions)
            current = ((version.document_id, [version.pk]) for version in versions)
            bulk.update([Document._meta.get_field("current")], current)
            _insert_like(Mention(project=project, origin="markup"), names)


def _insert_like(example: Any, rows: list[tuple[object, ...]]) -> None:
    """Through the models, a million mentions would take most of the benchmark's time."""
    from django.db import connection

    varying = ["document_id", "start", "end", "surface", "key"]
    same = {
        field.column: field.get_db_prep_save(getattr(example, field.attname), connection)
        for field in example._meta.concrete_fields
        if field.column not in ("id", *varying)
    }
    columns = [connection.ops.quote_name(name) for name in [*varying, *same]]
    connection.cursor().executemany(
        f"INSERT INTO {example._meta.db_table} ({', '.join(columns)}) "
        f"VALUES ({', '.join(['%s'] * len(columns))})",
        [(*row, *same.values()) for row in rows],
    )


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
