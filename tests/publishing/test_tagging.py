"""Tagging many hits at once, and finding more of an entry."""

import pytest
from lxml import html

from annotations.models import Mention, Origin, State
from annotations.services.exports import exporting
from annotations.services.history import undo
from annotations.services.knowledge.base import knowledge_base
from annotations.services.projects import projects
from annotations.services.register import register
from annotations.services.review import decisions, marking
from annotations.services.search import hits, indexing, lines, query, similar, tagging
from linking.errors import DelicateError
from linking.records import Entity
from tests.accessibility import assert_accessible, logged_in_page


@pytest.fixture
def places(project, editor):
    def of(typed):
        indexing.keep_up(project)
        found = hits.find(project, query.parse(project, typed)).hits
        return [line.place for line in lines.lines(editor, project, found)]

    return of


@pytest.fixture
def exported(project, tmp_path):
    def read(document):
        result = exporting.to_folder(None, project, "tei", tmp_path / "out")
        assert not result.problems
        return (tmp_path / "out" / document.path).read_bytes()

    return read


def propose(document, words):
    text = document.current.text
    proposal = Mention(project=document.project, document=document, origin=Origin.DETECTOR)
    proposal.place(text, text.index(words), text.index(words) + len(words)).save()
    return proposal


def test_ticked_lines_are_one_action_that_undoes_as_one(write, places, exported, project, editor):
    first = write("<p>Padre Genebrardo e <persName>Padre Genebrardo</persName>.</p>")
    second = write("<p>Il padre <hi>Gene</hi>brardo scrive.</p>")
    proposal = propose(second, "Genebrardo scrive")
    ticked = places("padre genebrardo")
    tagged = tagging.tag(editor, project, ticked, label="Genebrard", type="PER", token="t")
    assert not tagged.refused
    assert {(m.surface.lower(), m.entity.label, m.status) for m in project.mentions.all()} == {
        ("padre genebrardo", "Genebrard", "validated")
    }
    assert project.mentions.count() == tagged.batch.decisions.count() == 3
    assert exported(first).count(b"<persName ") == 2
    assert b"padre <hi>Gene</hi>brardo</persName>" in exported(second)

    again = tagging.tag(editor, project, ticked, label="Genebrard", type="PER", token="t")
    assert (again.batch, project.entities.count()) == (tagged.batch, 1)
    undo.undo_batch(editor, project, tagged.batch)
    assert [exported(d) for d in (first, second)] == [d.current.content for d in (first, second)]
    assert project.mentions.get(pk=proposal.pk).surface == "Genebrardo scrive"
    assert not project.entities.exists()


def test_a_span_that_cannot_be_written_says_why(write, places, project, editor, lead):
    write("<p>a San</p><p>Marino</p>")
    write("<p>San <placeName>Marino</placeName></p>")
    changed = write("<p>e poi a San Marino, che è lontano</p>")
    taken = write("<p>San Marino</p>")
    answered = write("<p><placeName>San Marino</placeName></p>")
    write("<p>San Marino</p>")
    ticked = places("san marino")
    write("<p>Ieri, e poi a San Marino, che è lontano</p>", changed.path)
    marking.add(lead, taken, (0, 10), "LOC")
    decisions.decide(lead, project, {answered.mentions.get().pk: 0}, decisions.Answer(State.NIL))
    tagged = tagging.tag(editor, project, ticked, "Q238")
    assert [mention.document.path for mention in tagged.changed] == ["006.xml"]
    expected = ["into the next", "tagged here", "imported again", "already marked", "has changed"]
    for refusal, reason in zip(tagged.refused, expected, strict=True):
        assert reason in refusal.reason


def test_plain_words_are_tagged_without_parsing_their_file(write, places, project, monkeypatch):
    write("<p>Il <hi>Genebrardo</hi> scrive a <persName>Monti</persName>.</p>")
    ticked = places("genebrardo")
    monkeypatch.delattr(tagging.documents, "span_check")
    assert tagging.tag(None, project, ticked, "Q1").changed


def test_a_part_without_tags_is_neither_offered_nor_tagged(write, places, project, editor):
    document = write("<p>Monti <note>Monti</note></p>")
    document.versions.update(unannotated=[[6, 11]])
    entry = register.create(editor, project, {"label": "Monti", "type": "PER"})
    tagged = tagging.tag(editor, project, places("monti"), entry.key)
    assert [m.start for m in tagged.changed] == [0]
    assert "profile" in tagged.refused[0].reason
    assert similar.places(entry) == []


def test_nothing_is_made_when_nothing_can_be_tagged(write, project, editor):
    document = write("<p>Roma e Monti</p>")
    odd = [tagging.Place(document.pk, 1, *span) for span in [(3, 3), (4, 6), (7, 99), (5, 2)]]
    tagged = tagging.tag(editor, project, odd, label="Monti", type="PER")
    assert (tagged.batch, len(tagged.refused), project.entities.count()) == (None, 4, 0)
    foreign = write("<p>Monti</p>", into=projects.create(None, "Diaries"))
    with pytest.raises(DelicateError, match="not in this project"):
        tagging.tag(editor, project, [tagging.Place(foreign.pk, 1, 0, 5)], "Q1")


def test_an_entry_that_an_item_could_be_is_offered_before_it(project, editor, client):
    knowledge_base().add([Entity("Q517", "Napoleon Bonaparte", types=("PER",), date="1769")])
    entry = register.create(editor, project, {"label": "Bonaparte, Napoleon", "type": "PER"})
    client.force_login(editor)
    page = html.fromstring(client.get("/p/letters/search/choices/?name=Q517").text)
    assert page.xpath("//input[@name='key']/@value") == [entry.key, "Q517", ""]
    assert "Q517, as a new entry" in page.text_content()


def test_find_more_gives_the_likeliest_first(write, project, editor):
    write("<p>i monti alti</p>")
    write("<p>Il Monti, da bambino</p>", date="1700")
    write("<p>Vincenzio Monti, poi Monti, poi <placeName>Monti</placeName></p>")
    write("<p>Vincenzo Monti e il Traduttore</p>")
    ruled_out = propose(write("<p>Mario Monti</p>"), "Monti")
    fields = {"label": "Monti, Vincenzo (1754-1828)", "type": "PER", "date": "1754"}
    entry = register.create(editor, project, fields | {"aliases": ["Traduttore"]})
    decisions.reject(editor, project, {ruled_out.pk: 0}, entry.key)
    indexing.keep_up(project)
    found = lines.lines(editor, project, similar.places(entry))
    assert [(line.mention.document.path[:3], line.mention.surface) for line in found] == [
        ("004", "Vincenzo Monti"),
        ("004", "Traduttore"),
        ("003", "Vincenzio Monti"),
        ("003", "Monti"),
        ("002", "Monti"),
        ("001", "monti"),
    ]


def test_a_title_that_many_names_share_is_not_offered(write, places, project, editor):
    write("<p>Miss Fox, Miss Berry, Miss Hartley, Miss Carr, Miss Vernon</p>")
    write("<p>Miss Baldwin met Fox.</p>")
    for surname in ("Berry", "Hartley", "Carr", "Vernon", "Fox"):
        name = f"Miss {surname}"
        entry = tagging.tag(editor, project, places(name), label=name, type="PER").changed[0].entity
    assert [(hit.start, hit.reason) for hit in similar.places(entry)] == [(17, "part of its name")]


def test_the_desk_is_told_how_many_more_there_are(write, client, editor):
    document = write("<p>Genebrardo, genebrardo e <persName>Genebrardo</persName></p>")
    write("<p>Genebrardo</p>")
    [added] = marking.add(editor, document, (0, 10), "PER").changed
    client.force_login(editor)
    assert "2 more untagged" in client.get(f"/p/letters/search/like/{added.pk}/").text


def test_the_api_is_guarded_by_role(write, client, project, viewer, editor):
    write("<p>Roma e Roma</p>")
    api = "/api/projects/letters/hits"
    assert client.get(f"{api}/search/?q=roma").status_code == 401
    client.force_login(viewer)
    first, second = client.get(f"{api}/search/?q=roma").json()["results"]
    assert (first["surface"], first["after"], first["mention"]) == ("Roma", " e Roma", None)
    body = {"places": [first["place"]], "label": "Roma", "type": "LOC"}
    assert client.post(f"{api}/tag/", body, "application/json").status_code == 403
    assert client.post("/p/letters/search/", {}).status_code == 403
    client.force_login(editor)
    [made] = client.post(f"{api}/tag/", body, "application/json").json()["changed"]
    more = client.get(f"{api}/similar/?entity={made['entity']}").json()["results"]
    assert [hit["place"] for hit in more] == [second["place"]]
    project.memberships.filter(user=editor).delete()
    assert client.get(f"{api}/search/?q=roma").status_code == 404


def test_searching_and_tagging_in_a_browser(write, browser, live_server, client, project, editor):
    write("<p>" + "Genebrardo &lt;b&gt;scrive. " * 130 + "</p>")
    page = logged_in_page(browser, live_server, client, editor)
    page.goto("/p/letters/search/")
    page.keyboard.type("genebr*\n")
    page.get_by_role("button", name="Show more").click()
    page.get_by_text("130 lines").wait_for()
    boxes = page.locator("[name=place]")
    boxes.nth(1).click()
    boxes.nth(120).click(modifiers=["Shift"])
    page.get_by_label("A new entry").check()
    page.get_by_label("Its name").fill("Genebrard")
    page.get_by_role("button", name="Tag and link 120 lines").click()
    page.get_by_text("Linked 120 names to the new entry “Genebrard”.").wait_for()
    assert project.mentions.filter(entity__label="Genebrard").count() == 120
    assert not page.locator(".concordance label b").count()
    assert_accessible(page)
    page.get_by_role("button", name="Undo").click()
    page.get_by_text("Took back 120 links.").wait_for()
    assert not project.mentions.exists()
    assert not page.faults
