"""The public commands, from an empty home, on the full knowledge base."""

import csv

import pytest

from tests.support.installation import Installation

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def laptop(shared_data, tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("accuracy"), embedded=True) as site:
        site.run("build_kb", shared_data / "kb" / "entities.jsonl.gz")
        yield site


def answers(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return {
            (row["doc_id"], row["start_pos"], row["end_pos"]): (
                row["identifier"] if row["identifier"].startswith("Q") else "NIL"
            )
            for row in csv.DictReader(file)
        }


def accuracy(site, folder, *options):
    gold, out = folder / "annotations_dev.csv", site.home / "out.csv"
    site.run("link", folder / "paragraphs_dev.csv", "--annotations", gold, "--out", out, *options)
    right, given = answers(gold), answers(out)
    return sum(given.get(span) == answer for span, answer in right.items()) / len(right)


@pytest.mark.parametrize(("corpus", "floor"), [("DZ", 0.85), ("AMD", 0.80)])
def test_a_project_that_has_learned_from_train(laptop, shared_data, corpus, floor):
    folder = shared_data / "eneide" / corpus
    laptop.run("import_documents", corpus, folder / "paragraphs_train.csv")
    laptop.run("import_decisions", corpus, folder / "annotations_train.csv")
    laptop.run("retrain", corpus)
    assert accuracy(laptop, folder, "--project", corpus) >= floor


def test_with_no_decisions(laptop, shared_data):
    assert accuracy(laptop, shared_data / "mhercl") >= 0.6
