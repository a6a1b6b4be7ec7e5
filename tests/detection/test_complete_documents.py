import random

import pytest

from annotations.formats.core.records import Change, Edits
from annotations.formats.documents import to_tei
from annotations.models import Job, Origin, State
from annotations.services.documents import documents
from annotations.services.imports import importing
from annotations.services.learning import detecting, tagger_training
from annotations.services.projects import upkeep
from annotations.services.suggestions import versions
from tests.api.test_rest import as_user

PEOPLE = ["Charles Lyell", "Mary Harding", "John Herschel", "Anne Fisher", "Thomas Moore"]
PLACES = ["London", "Dublin", "Edinburgh", "Paris", "Bristol"]
SENTENCES = [
    "I dined with {person} at {place}, and we talked of the harvest.",
    "My letter to {person} is still lying in {place} for want of a frank.",
    "We hear that {person} will not go to {place} before the spring.",
]


def letter(number, tagged_sentences):
    shuffle, lines = random.Random(number).sample, []
    for at, (person, place) in enumerate(zip(shuffle(PEOPLE, 4), shuffle(PLACES, 4), strict=True)):
        if at < tagged_sentences:
            person, place = f"<persName>{person}</persName>", f"<placeName>{place}</placeName>"
        lines.append(SENTENCES[(number + at) % 3].format(person=person, place=place))
    body = f"<text><body><p>{' '.join(lines)}</p></body></text>"
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0">{body}</TEI>'


@pytest.fixture
def edition(project, tmp_path):
    files = {f"full{n}.xml": letter(n, 4) for n in range(6)}
    files |= {"half.xml": letter(6, 2), "bare.xml": letter(7, 0)}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    importing.import_paths(None, project, [tmp_path / name for name in files])
    detecting.detect_all(project)
    return project


def complete(project):
    return set(project.documents.filter(documents.COMPLETE).values_list("path", flat=True))


def proposals(project, path):
    return project.mentions.filter(origin=Origin.DETECTOR, document__path=path)


FULL = {f"full{n}.xml" for n in range(6)}


def test_only_fully_tagged_letters_teach_and_the_others_get_proposals(edition):
    assert complete(edition) == FULL
    assert [proposals(edition, p).count() for p in ("full0.xml", "half.xml", "bare.xml")] == [
        0,
        4,
        8,
    ]
    assert all(0.35 <= m.name_probability < 1 for m in proposals(edition, "bare.xml"))
    assert upkeep.retraining_is_due(edition)
    assert "now in use" in tagger_training.retrain_tagger(edition)
    metrics = versions.active(edition, versions.Kind.TAGGER).metrics
    assert (metrics["documents"], metrics["mentions"]) == (6, 48)
    assert not upkeep.retraining_is_due(edition)


def test_an_edition_that_is_half_tagged_throughout_teaches_nothing(project, tmp_path):
    for number in range(8):
        (tmp_path / f"{number}.xml").write_text(letter(number, 2))
    importing.import_paths(None, project, sorted(tmp_path.glob("*.xml")))
    assert "no complete documents" in tagger_training.retrain_tagger(project)


def test_accepted_proposals_do_not_make_a_document_complete(edition):
    proposals(edition, "bare.xml").update(revision=1, state=State.NIL)
    detecting.assess_all(edition, again=True)
    assert complete(edition) == FULL


def test_a_lead_changes_what_counts_as_complete_in_bulk(edition, lead, client):
    client.force_login(lead)
    address, pk = f"/p/{edition.slug}/documents/", dict(edition.documents.values_list("path", "pk"))
    assert "8 documents, 6 complete" in client.get(address).text
    Job.objects.all().delete()
    ticked = {"complete": "yes", "document": [pk["half.xml"], pk["bare.xml"]]}
    assert "without any marked name" in client.post(address, ticked, follow=True).text
    assert complete(edition) == FULL | {"half.xml"} and not proposals(edition, "half.xml")
    assert Job.objects.filter(kind="retrain").exists()
    client.post(f"{address}?q=full", {"complete": "no", "scope": "listed"})
    detecting.assess_all(edition, again=True)
    assert complete(edition) == {"half.xml"}
    client.post(address, {"complete": "judge", "scope": "listed"})
    detecting.detect_all(edition)
    assert complete(edition) == FULL and proposals(edition, "half.xml").count() == 4


def test_a_tagger_is_retired_with_the_documents_that_taught_it(edition):
    tagger_training.retrain_tagger(edition)
    documents.count_as_complete(None, edition, edition.documents.all(), False)
    tagger_training.retrain_tagger(edition)
    assert versions.active(edition, versions.Kind.TAGGER) is None
    assert not tagger_training.is_due(edition)


def test_only_a_lead_may_change_it(edition, editor, client):
    client.force_login(editor)
    answer = client.post(f"/p/{edition.slug}/documents/", {"complete": "no", "scope": "listed"})
    assert answer.status_code == 403 and complete(edition) == FULL


def test_the_api_shows_and_changes_it(edition, lead):
    api, root = as_user(lead), f"/api/projects/{edition.slug}/documents/"
    (half,) = api.get(f"{root}?tagging=partial").json()["results"]
    assert (half["path"], half["language"]) == ("half.xml", "en")
    answer = api.post(f"{root}completeness/", {"documents": [half["id"]], "complete": True})
    assert answer.json() == {"changed": 1} and complete(edition) == FULL | {"half.xml"}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_name_in_wrapped_plain_text_is_one_and_can_be_written_as_tei(project, tmp_path, line_end):
    lines = ["Ho letto ieri Galileo", "Galilei con Vincenzo Monti", "", "Firenze, 3 maggio"]
    (tmp_path / "a.txt").write_bytes(data := line_end.join(lines).encode())
    importing.import_paths(None, project, [tmp_path / "a.txt"])
    detecting.detect_all(project)
    names = list(project.mentions.order_by("start"))
    assert [m.surface for m in names] == [f"Galileo{line_end}Galilei", "Vincenzo Monti", "Firenze"]
    written = to_tei(data, "a.txt", Edits([Change(names[0].start, names[0].end, "PER")]))
    assert not written.refused and b"Galilei</persName>" in written.data
