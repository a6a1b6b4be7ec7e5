"""Random work on an edition: the formats agree, a round trip changes nothing, undo restores all."""
# Markup reads best on one line.
# ruff: noqa: E501

import random
from contextlib import suppress

import pytest

from annotations.services.history import undo
from annotations.services.register import register as service
from linking.errors import DelicateError
from tests.editions.samples import WIKIDATA, gnd, person, place, register, tei

NAMES = {
    "p1": "Vincenzo Monti",
    "p2": "Pietro Giordani",
    "p3": "Carlo",
    "p4": "Antonio Stella",
    "l1": "Roma",
    "l2": "Recanati",
}
DETAILS = {
    "p1": (gnd(11), '<birth when="1754"/>'),
    "p2": (f"<idno>{WIKIDATA}Q2</idno>",),
    "p4": (gnd(44), "<note>Editore</note>"),
}
POINTERS = {"one file": "ref='../p.xml#{}'", "own files": 'ref="https://e.example/{}"'}
UNTAGGED = ("Beppe", "Paolina", "Bologna")


def entry(id):
    return (person if id[0] == "p" else place)(id, NAMES[id], *DETAILS.get(id, ()))


def lists(ids):
    found = [
        (name, *(entry(id) for id in ids if id[0] == letter))
        for name, letter in (("listPerson", "p"), ("listPlace", "l"))
    ]
    return [listed for listed in found if listed[1:]]


def make_edition(habit, chance):
    """Three letters, with their entries in one file, each in its own, or in each letter's header."""
    files = {}
    for number in range(3):
        ids = chance.sample(sorted(NAMES), 4)
        pointer = POINTERS.get(habit, 'ref="#{}"')
        elements = {id: "persName" if id[0] == "p" else "placeName" for id in ids}
        tags = [f"<{e} {pointer.format(id)}>{NAMES[id]}</{e}>" for id, e in elements.items()]
        header = "".join(f"<{name}>{''.join(entries)}</{name}>" for name, *entries in lists(ids))
        files[f"letters/{number}.xml"] = tei(
            ", ".join([*tags, *UNTAGGED]), header * (habit in ("headers", "repeated"))
        )
    if habit in ("one file", "repeated"):
        files["p.xml"] = register(*lists(NAMES))
    elif habit == "own files":
        files |= {
            f"index/{id[0]}/{id}.xml": register(*lists([id]), title=NAMES[id]) for id in NAMES
        }
    return files


def act(edition, chance):
    project, number = edition.project, chance.randrange(100, 200)
    mention = chance.choice(edition.mentions())
    one, other = chance.sample(list(project.entities.living().order_by("pk")), 2)
    match chance.choice(
        ["edit", "edit", "merge", "split", "relink", "mark", "new", "undo", "import"]
    ):
        case "edit":
            changes = [
                {"label": f"{one.label} Junior"},
                {"date": f"1{number}"},
                {"date": ""},
                {"aliases": [f"Alias {number}"]},
            ]
            changes += [
                {"qid": f"Q{number}"},
                {"qid": ""},
                {"outside_ids": [f"gnd:{number}"]},
                {"outside_ids": []},
            ]
            service.edit(None, project, one, chance.choice(changes))
        case "merge" if one.type == other.type:
            service.merge(None, project, one, other)
        case "split" if mention.entity:
            edition.split(mention, label=f"Namesake N{number}")
        case "relink":
            edition.decide(mention, one.key)
        case "mark":
            edition.decide(
                edition.mark(chance.choice(UNTAGGED), path=mention.document.path), one.key
            )
        case "new":
            edition.decide(mention, chance.choice(["", f"Q{number}"]), label=f"Newcomer N{number}")
        case "undo":
            if (
                batch := project.batches.standing()
                .exclude(kind__in=("import", "undo"))
                .order_by("pk")
                .last()
            ):
                undo.undo_batch(None, project, batch)
        case "import":
            edition.take(edition.export())


def said(edition):
    """For each linked name: its place, its entry's QID, and the first name of the same entry."""
    first = {}
    linked = [m for m in edition.mentions() if m.entity]
    return [
        (
            m.document.path.rpartition(".")[0],
            m.start,
            m.end,
            m.entity.qid,
            first.setdefault(m.entity_id, n),
        )
        for n, m in enumerate(linked)
    ]


def described(edition):
    entries = (mention.entity for mention in edition.mentions() if mention.entity)
    return [(entry.label, entry.type, entry.date, entry.outside_ids) for entry in entries]


@pytest.mark.parametrize("seed", [0, 5])
@pytest.mark.parametrize("habit", ["one file", "own files", "headers", "repeated"])
def test_random_work(edition, habit, seed):
    chance = random.Random(f"{habit} {seed}")
    files = make_edition(habit, chance)
    edition.take(files)
    for _ in range(16):
        with suppress(DelicateError):  # Such as marking a name twice.
            act(edition, chance)

    written, rows = edition.texts(), edition.rows()
    assert not any("NIL" in text or "delicate" in path for path, text in written.items())
    copies = {format: edition.copy_through(format) for format in ("tei", "rdfa", "csv")}
    for format, copy in copies.items():
        assert said(copy) == said(edition), format
    assert described(copies["tei"]) == described(edition)
    assert copies["tei"].texts() == written

    history = edition.project.batches.count()
    edition.take(written)
    assert (edition.texts(), edition.rows(), edition.project.batches.count()) == (
        written,
        rows,
        history,
    )

    if seed % 2:
        # Files that were also touched by hand are read anew, and must still change nothing.
        touched = {path: f"{text}<!-- read -->" for path, text in written.items()}
        assert "Conflict" not in edition.take(touched)
        assert (edition.texts(), edition.rows()) == (touched, rows)
    else:
        edition.undo_everything()
        assert edition.texts() == files
