import csv
import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from annotations.models import Document, Project
from linking.evaluation import metrics
from linking.evaluation.report import Link, report

pytestmark = pytest.mark.django_db
PARAGRAPHS = "doc_id,text,publication_date\n1,Da Roma scrive il Verri a Zanzotti.,1821\n"
HEADER = "doc_id,start_pos,end_pos,surface,type,identifier\n"
GOLD = (
    f"{HEADER}1,3,7,Roma,city,Q220\n1,18,23,Verri,person,Q60002\n1,26,34,Zanzotti,PER,person151\n"
)


@pytest.fixture
def run(tmp_path, monkeypatch, settings, small_kb):
    settings.DELICATE_KB = small_kb.path
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.csv").write_text(PARAGRAPHS)
    (tmp_path / "gold.csv").write_text(GOLD)

    def command(line):
        out = StringIO()
        call_command(*line.split(), stdout=out, stderr=out)
        return out.getvalue()

    return command


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_link_writes_its_columns_and_stores_nothing(run, tmp_path):
    run("link p.csv --annotations gold.csv --out new/out.csv")
    rome, _, servant = rows(tmp_path / "new" / "out.csv")
    assert list(rome) == [*HEADER.strip().split(","), "label", "score", "entity_id"]
    assert (rome["type"], rome["identifier"], rome["label"]) == ("LOC", "Q220", "Roma")
    assert 0.5 < float(rome["score"]) <= 1
    assert (servant["identifier"], servant["label"]) == ("NIL", "")
    assert not Project.objects.exists()
    assert not Document.objects.exists()


@pytest.mark.parametrize("line", ["link p.csv --out out.csv", "evaluate p.csv gold.csv"])
def test_a_mistyped_project_is_an_error(run, tmp_path, line):
    with pytest.raises(CommandError, match="no project called “absent”"):
        run(f"{line} --project absent")
    assert not Project.objects.exists()
    assert not (tmp_path / "out.csv").exists()


def test_link_never_reads_the_identifiers(run, tmp_path):
    (tmp_path / "other.csv").write_text(GOLD.replace("Q60002", "Q60001").replace("Q220", "Q90"))
    run("link p.csv --annotations gold.csv --out a.csv")
    run("link p.csv --annotations other.csv --out b.csv")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


def test_link_detects_when_no_mentions_are_given(run, tmp_path):
    run("link p.csv --out out.csv")
    assert ("Roma", "Q220") in [(r["surface"], r["identifier"]) for r in rows(tmp_path / "out.csv")]


def test_link_does_not_overwrite_its_input(run, tmp_path):
    with pytest.raises(CommandError, match=r"gold\.csv: the output would replace an input"):
        run("link p.csv --annotations gold.csv --out gold.csv")
    assert (tmp_path / "gold.csv").read_text() == GOLD


@pytest.mark.parametrize("system", ["delicate", "most-frequent"])
def test_a_projects_decisions_are_used(run, system):
    run("import_documents letters p.csv")
    run("import_decisions letters gold.csv")
    figures = json.loads(run(f"evaluate p.csv gold.csv --project letters --system {system} --json"))
    assert figures["accuracy"] == figures["recall_at_1"] == 1
    assert figures["accuracy_unseen"] is None


def test_link_and_evaluate_know_the_editions_entries(run, tmp_path):
    (tmp_path / "people.xml").write_text(
        '<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body><listPerson>'
        '<person xml:id="p1"><persName>Zanzotti, Gaspare</persName></person>'
        '<person xml:id="p2"><persName>Verri, Alessandro</persName>'
        '<idno type="wikidata">Q60002</idno></person>'
        '<person xml:id="p3"><persName>Bianchi, Rosa</persName></person>'
        "</listPerson></body></text></TEI>"
    )
    run("import_documents letters people.xml")
    run("link p.csv --annotations gold.csv --project letters --out out.csv")
    answers = [(row["identifier"], row["entity_id"]) for row in rows(tmp_path / "out.csv")]
    assert answers == [("Q220", ""), ("Q60002", "p2"), ("", "p1")]
    for servant, accuracy in ("p1", 1), ("p3", 2 / 3):
        (tmp_path / "gold.csv").write_text(GOLD.replace("person151", servant))
        for source in "", "--predictions out.csv":
            figures = json.loads(run(f"evaluate p.csv gold.csv --project letters {source} --json"))
            assert figures["accuracy"] == pytest.approx(accuracy)


def test_evaluate_scores_a_file(run, tmp_path):
    (tmp_path / "train.csv").write_text("surface\nROMA\n")
    (tmp_path / "out.csv").write_text(
        f"{HEADER.strip()},score\n1,3,7,Roma,LOC,Q220,0.95\n1,15,23,il Verri,PER,Q60002,0.5\n"
        "1,26,34,Zanzotti,PER,NIL,0.75\n"
    )
    figures = json.loads(
        run("evaluate p.csv gold.csv --predictions out.csv --train train.csv --json")
    )
    expected = {
        "accuracy": 2 / 3,
        "accuracy_macro": 0.75,
        "accuracy_PER": 0.5,
        "accuracy_unseen": 0.5,
        "exact_f1": 2 / 3,
        "fuzzy_f1": 1,
        "calibration_error": 0.15,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_evaluate_names_a_file_that_is_no_gold(run):
    with pytest.raises(CommandError, match=r"p\.csv.*identifier"):
        run("evaluate p.csv p.csv")


def test_one_long_prediction_matches_one_mention():
    gold = [Link("d", 0, 4, "Roma", "LOC", "Q220"), Link("d", 6, 10, "Roma", "LOC", "Q220")]
    figures = report(gold, [Link("d", 0, 10, "Roma, Roma", "LOC", "Q220")])
    assert (figures["fuzzy_precision"], figures["fuzzy_recall"]) == (1, 0.5)


def test_a_threshold_cannot_split_equal_scores():
    assert metrics.answerable([0.9, 0.8, 0.8, 0.1], [1, 1, 0, 1]) == 0.25
    assert metrics.point_biserial([0.9, 0.9, 0.1], [1, 1, 0]) == pytest.approx(1)
    assert metrics.point_biserial([0.9, 0.1], [1, 1]) is None
