"""Finding words in the edition, on the engine of the database under test."""

import random
import re

import pytest
from django.db.models import Q

from annotations.models import Job, State
from annotations.models.search import SearchPassage
from annotations.services.documents import removal
from annotations.services.jobs import runner
from annotations.services.projects import projects, upkeep
from annotations.services.quality import double_review
from annotations.services.review import decisions
from annotations.services.search import hits, indexing, lines, query, words
from linking.errors import DelicateError


@pytest.fixture
def find(project, viewer):
    """The words of all the lines that a search gives, page after page."""

    def run(typed, near=False, user=viewer, **options):
        indexing.keep_up(project)
        phrase, found, position = query.parse(project, typed, near), [], 0
        while position is not None:
            page = hits.find(project, phrase, position=position, **options)
            found += [line.mention.surface for line in lines.lines(user, project, page.hits)]
            position = page.next
        return found

    return run


@pytest.mark.parametrize(
    ("text", "typed", "found"),
    [
        ("il GENEBRARDO e Genebrardo", "genebrardo", ["GENEBRARDO", "Genebrardo"]),
        ("Forlì, Forli e Forli\u0300", "FORLÍ", ["Forlì", "Forli", "Forli\u0300"]),
        ("😀 𝔄 Straße, Cæſar", "strasse caesar", ["Straße, Cæſar"]),
        ("Ὅμηρος und Пушкин", "ομηρος", ["Ὅμηρος"]),
        ("在北京和背景", "北京", ["北京"]),
        ("Reca<lb break='no'/>nati, Reca\u00adnati", "Recanati", ["Recanati", "Reca\u00adnati"]),
        ("Roma, Romagna, aroma", "Roma", ["Roma"]),
        ("Roma, Romagna, aroma", "rom*", ["Roma", "Romagna"]),
        ("de Staël, Madame de Staël", '"madame de stael"', ["Madame de Staël"]),
        ("Madame poi de Staël", "madame de stael", []),
        ("dell’Alfieri", "dell'alf*", ["dell’Alfieri"]),
        (
            "Genebrardo Genebrard Ginebrardi Gherardo",
            "Genebrardo~",
            ["Genebrardo", "Genebrard", "Ginebrardi"],
        ),
        ("zu Cöln, nach Köln, Köln zu", "zu Köln~", ["zu Cöln"]),
        ("nel 1e5x e 1817", "1e5x e 1817", ["1e5x e 1817"]),
        ("this and not that or near", "AND NOT", ["and not"]),
    ],
)
def test_what_a_search_finds(write, find, text, typed, found):
    write(f"<p>{text}</p>")
    assert find(typed) == found


@pytest.mark.parametrize(
    "typed",
    [
        '"',
        "*",
        "~",
        "'; DROP TABLE x; --",
        "words: NEAR(a b)",
        "a & !b | c:* <-> d",
        "%s {} \\",
        "_",
    ],
)
def test_what_is_typed_stays_text(write, client, viewer, typed):
    write("<p>Roma</p>")
    client.force_login(viewer)
    assert client.get("/p/letters/search/", {"q": typed, "near": "on"}).status_code == 200
    found = client.get("/api/projects/letters/hits/search/", {"q": typed, "title": typed})
    assert found.json()["results"] == []


def test_the_limits_of_a_query_are_named(project):
    with pytest.raises(DelicateError, match="3 letters"):
        query.parse(project, "a*")
    with pytest.raises(DelicateError, match="12 words"):
        query.parse(project, "a " * 13)


def test_every_hit_is_found_once_across_passages_and_pages(write, find, monkeypatch):
    monkeypatch.setattr(hits, "MAX_PASSAGES", 2)
    chance = random.Random(1)
    texts = [" ".join(chance.choices(["Uno", "düe", "tre", "😀"], k=900)) for _ in range(3)]
    for text in texts:
        write(f"<p>{text}</p>")
    for typed, pattern in [("uno", "Uno"), ("due tre uno", "düe[ 😀]+tre[ 😀]+Uno")]:
        expected = [match for text in texts for match in re.findall(pattern, text)]
        assert find(typed, limit=37) == find(typed, show="untagged") == expected


def test_the_bounds_of_words_are_their_places():
    chance = random.Random(2)
    for _ in range(200):
        text = "".join(chance.choices("aÉß \n'_-1\u0301\u00ad😀𝔄北", k=20))
        found, bounds = words.split(text)
        assert [words.folded(text[a:b]) for a, b in bounds.reshape(-1, 2)] == found
        assert all(re.fullmatch("[a-z0-9]+", word) for word in found)


def test_filters(write, find, project, editor):
    first = write("<p><persName>Vincenzo Monti</persName> e MONTI</p>", date="1810")
    write("<p>i monti</p>", date="1830")
    assert find("monti") == ["Vincenzo Monti", "MONTI", "monti"]
    assert find("monti", show="tagged") == ["Vincenzo Monti"]
    assert find("monti", show="untagged") == ["MONTI", "monti"]
    assert find("monti", documents=Q(year__gte=1820)) == ["monti"]
    assert find("monti", documents=Q(pk=first.pk), show="untagged") == ["MONTI"]
    decisions.decide(
        editor, project, {first.mentions.get().pk: 0}, decisions.Answer(State.NOT_NAME)
    )
    assert find("monti", show="tagged") == []


def test_the_index_follows_imports_and_removals(write, find, project):
    document = write("<p>Uno scrisse ad Alfieri.</p>")
    write("<p>Alfieri e Parini</p>", into=projects.create(None, "Diaries"))
    assert find("alfieri") == ["Alfieri"]
    write("<p>Prima di tutto, uno scrisse a PARINI.</p>", document.path)
    assert (find("alfieri"), find("parino~")) == ([], ["PARINI"])
    removal.remove(None, project.documents.get())
    assert find("parini") == []
    assert not SearchPassage.objects.filter(project=project).exists()


def test_a_large_backlog_is_left_to_a_worker(write, client, viewer, project, monkeypatch):
    monkeypatch.setattr(indexing, "DOCUMENTS_PER_STEP", 1)
    write("<p>Roma</p>")
    write("<p>Roma</p>")
    client.force_login(viewer)
    assert "still being indexed" in client.get("/p/letters/search/?q=roma").text
    Job.objects.all().delete()
    upkeep.schedule()
    runner.drain("index_text")
    found = client.get("/api/projects/letters/hits/search/?q=roma").json()
    assert (len(found["results"]), found["indexed"], found["next"]) == (2, True, None)


def test_a_first_answer_is_hidden_from_whoever_gives_the_second(write, find, project, lead, editor):
    mention = write("<p><placeName>Roma</placeName> e ROMA</p>").mentions.get()
    decisions.decide(editor, project, {mention.pk: 0}, decisions.Answer(State.LINKED, "Q220"))
    double_review.draw(lead, project, 1)
    assert (find("roma", user=editor), find("roma", user=lead)) == (["Roma", "ROMA"], ["ROMA"])
