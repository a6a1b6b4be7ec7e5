"""Identifiers become QIDs, and merges and deletions reach the register."""

import io
import re
from contextlib import suppress

import pytest
from django.core.management import CommandError, call_command

from annotations.models import Entity
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register import register
from annotations.services.review import decisions
from annotations.services.review.decisions import Answer
from linking import records
from tests.support.wikidata_server import statement


@pytest.fixture
def entry(project):
    def make(label, qid="", **identifiers):
        made = Entity.objects.create(project=project, label=label, qid=qid)
        for scheme, value in identifiers.items():
            made.identifiers.create(project=project, scheme=scheme, value=value)
        return made

    return make


@pytest.fixture
def resolve(project, work):
    def run():
        wikidata.request_identifiers(project)
        work()
        assert not project.jobs.filter(status="failed").exists()
        return {e.label: e.surviving().qid for e in project.entities.all()}

    return run


def command(*arguments):
    out = io.StringIO()
    call_command("wikidata", *arguments, stdout=out)
    return out.getvalue()


def test_authority_identifiers_resolve_in_one_search(live, entry, resolve):
    live.statements["Q1067"] += [statement("P214", "97105654")]
    live.statements["Q172599"] += [statement("P227", "11872760X")]
    live.statements["Q90"] += [statement("P1566", "2988507")]
    entry("Dante", viaf="97105654")
    entry("Leopardi", gnd="11872760x")
    entry("Paris", geonames="2988507")
    entry("Servant", gnd="1", local="p1")
    entry("Odd", viaf="1|P31=Q5")
    assert resolve() == {
        "Dante": "Q1067",
        "Leopardi": "Q172599",
        "Paris": "Q90",
        "Servant": "",
        "Odd": "",
    }
    assert sum(asked["srsearch"].startswith("haswb") for asked in live.asked("query")) == 1
    assert knowledge_base().state().entities == 3


def test_a_doubtful_identifier_is_left_to_people(live, entry, resolve):
    live.statements["Q90"] += [statement("P214", "1"), statement("P214", "2", "deprecated")]
    live.statements["Q220"] += [statement("P214", "1"), statement("P214", "3")]
    live.statements["Q1067"] += [statement("P227", "4")]
    entry("On two items", viaf="1")
    entry("Deprecated", viaf="2")
    entry("At odds", viaf="3", gnd="4")
    assert set(resolve().values()) == {""}


def test_an_entry_stays_apart_from_the_one_that_has_its_qid(live, project, entry, resolve):
    live.statements["Q90"] += [statement("P1566", "2988507")]
    entry("Parigi", "Q90")
    entry("Paris", geonames="2988507")
    assert resolve() == {"Parigi": "Q90", "Paris": "Q90"}
    assert project.entities.filter(merged_into=None).count() == 2


@pytest.mark.parametrize(("source", "left"), [("places.xml", 2), ("", 1)])
def test_wikidatas_merge_joins_no_entries_of_the_edition(live, project, source, left):
    for label, qid in (("Lutezia", "Q5000"), ("Parigi", "Q90")):
        project.entities.create(label=label, qid=qid, source=source)
    live.redirects["Q5000"] = "Q90"
    assert "Merged: 1" in command("refresh", project.slug)
    assert [entry.qid for entry in project.entities.living()] == ["Q90"] * left


def test_an_editions_entry_takes_nothing_but_the_qid(live, project, entry, resolve):
    live.statements["Q1067"] += [statement("P227", "118523708")]
    entry("Dante", gnd="118523708")
    project.entities.update(source="persons.xml")
    assert resolve() == {"Dante": "Q1067"}
    assert list(project.entities.values_list("description", "date", "type")) == [("", "", "")]


def test_a_qid_that_an_editor_took_away_does_not_return(live, project, editor, entry, resolve):
    live.statements["Q90"] += [statement("P1566", "2988507")]
    paris = entry("Paris", geonames="2988507")
    assert resolve() == {"Paris": "Q90"}
    register.edit(editor, project, paris, {"qid": ""})
    assert resolve() == {"Paris": ""}


def test_unknown_qids_are_fetched_and_one_bad_id_spares_the_rest(live, project, entry, resolve):
    for qid in ("Q90", "Q220", "Q999999999999", "Q1067"):
        entry(qid, qid)
    resolve()
    assert knowledge_base().state().entities == 3
    assert project.entities.get(qid="Q220").description == "capitale d'Italia"
    assert project.entities.get(qid_deleted=True).qid == "Q999999999999"


LETTER = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body><p>Da <placeName>Parigi</placeName>
a <placeName>Roma</placeName> con <persName>Dante</persName>.</p></body></text></TEI>"""


def test_case_15_merged_and_deleted_items(live, project, editor, work, tmp_path):
    (tmp_path / "letter.xml").write_text(LETTER)
    call_command(
        "import_documents", project.slug, str(tmp_path / "letter.xml"), stdout=io.StringIO()
    )
    work()
    for mention, qid in zip(
        project.mentions.order_by("start"), ("Q90", "Q220", "Q1067"), strict=True
    ):
        decisions.decide(editor, project, {mention.pk: mention.revision}, Answer("linked", qid))
    live.entities["Q5000"] = records.Entity("Q5000", "Lutezia")
    live.redirects["Q90"] = "Q5000"
    del live.entities["Q220"]

    assert "Items checked: 3. Merged: 1. Deleted: 1." in command("refresh", project.slug)

    out = tmp_path / "out"
    call_command("export_documents", project.slug, format="tei", out=out, stdout=io.StringIO())
    assert re.findall(r"Q\d+", (out / "letter.xml").read_text()) == ["Q5000", "Q220", "Q1067"]
    assert project.mentions.get(surface="Parigi").decision.qid == "Q90"
    assert [entity.qid for entity in project.entities.filter(qid_deleted=True)] == ["Q220"]
    report = io.StringIO()
    with suppress(CommandError):
        call_command("check_release", project.slug, stdout=report, stderr=report)
    assert "Q220" in report.getvalue() and "Q1067" not in report.getvalue()


def test_a_restored_item_loses_its_flag(live, project, entry):
    entry("Roma", "Q220")
    rome = live.entities.pop("Q220")
    assert "Deleted: 1" in command("refresh", project.slug)
    assert project.entities.get().qid_deleted
    live.entities["Q220"] = rome
    assert "Deleted: 0" in command("refresh", project.slug)
    assert not project.entities.get().qid_deleted and knowledge_base().get(["Q220"])


def test_the_command_switches_and_resolves(server, project, entry):
    server.statements["Q90"] += [statement("P1566", "2988507")]
    entry("Paris", geonames="2988507")
    assert "are off" in command()
    with pytest.raises(CommandError, match="are off"):
        command("resolve", project.slug)
    with pytest.raises(CommandError, match="cannot be the contact"):
        command("on", "me")
    with pytest.raises(CommandError, match="no project"):
        command("refresh", "absent")
    assert "are on" in command("on", "https://example.org/edition")
    assert "given a QID: 1" in command("resolve", project.slug)
    assert "are off" in command("off")
