"""Real editions, through the commands."""

import random
import re

import pytest

from annotations.services.imports import profiles
from annotations.services.register import register
from annotations.services.review import marking
from linking.errors import DelicateError


def test_every_sample_comes_out_as_it_went_in(edition, shared_data):
    folders = {"tei": shared_data / "editions" / "tei", "rdfa": shared_data / "editions" / "html"}
    for format, folder in folders.items():
        edition.project.name = format
        edition.run("import_documents", folder)
        assert edition.export(format) == {path.name: path.read_bytes() for path in folder.iterdir()}


def review_at_random(edition, chance, actions):
    """Mark, link, relink and identify as editors might."""
    writes_nil = not profiles.of(edition.project).has_own_ids
    for document in edition.project.documents.exclude(current__length=0):
        words = [word.span() for word in re.finditer(r"\w+", document.current.text)]
        for first in chance.sample(range(len(words) - 1), min(actions, len(words) - 1)):
            span = words[first][0], words[first + chance.randrange(2)][1]
            try:
                marking.add(None, document, span, chance.choice(["PER", "LOC", "ORG", "WORK"]))
            except DelicateError:
                continue
        mentions = edition.mentions(path=document.path)
        for mention in chance.sample(mentions, min(2 * actions, len(mentions))):
            other = chance.choice(mentions).entity
            answers = [{"key": f"Q{chance.randrange(1, 9)}"}, {"label": "New"}]
            answers += [{"state": "nil"}] * writes_nil
            answers += [{"state": "not_name"}] * (mention.origin == "editor")
            edition.decide(
                mention, **chance.choice(answers + [{"key": other and other.key}] * bool(other))
            )
    unidentified = list(edition.project.entities.filter(qid="", merged_into=None))
    for number, entity in enumerate(chance.sample(unidentified, len(unidentified) // 10), 100):
        register.identify(None, edition.project, entity, f"Q{number}")


@pytest.mark.parametrize(
    ("pattern", "own_format"),
    [
        ("tei/leopardi*04.xml", "tei"),
        ("tei/vangogh__let073.xml", "tei"),
        ("tei/schnitzler__L01253.xml", "tei"),
        ("tei/perseus__phi1351*", "tei"),
        ("tei/humboldt__H3722124.xml", "tei"),
        ("html/aldomoro*1101[69]*", "rdfa"),
        ("html/vespasiano*", "rdfa"),
    ],
)
def test_a_reviewed_sample_keeps_its_links_through_every_format(
    edition, shared_data, pattern, own_format
):
    edition.run("import_documents", *sorted((shared_data / "editions").glob(pattern)))
    review_at_random(edition, random.Random(pattern), 4)
    links, files = edition.links(), edition.export(own_format)
    for format in ("tei", "rdfa", "csv"):
        assert edition.copy_through(format).links() == links, format
    decided = [(m.pk, m.decision_id) for m in edition.mentions()]
    edition.take(files)
    assert [(m.pk, m.decision_id) for m in edition.mentions()] == decided
    assert edition.export(own_format) == files
