"""Random keys, clicks, Back, reloads and network faults at the real desk.

witness.js logs each answer with what was on screen. A model replays those that the page called
saved, and the database must hold exactly the result.
"""

import json
import random
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import Error

from annotations.models import Mention
from tests.desk.conftest import ITEMS
from tests.desk.driving import DESK, PATIENCE, ready
from tests.support.bad_network import FAULTS

STEPS = 160
STATES = {"n": "nil", "i": "unidentifiable", "d": "not_name", "m": "unsure"}
TYPES = {"p": "PER", "l": "LOC", "o": "ORG", "w": "WORK"}
KEYS = [*"nidmssx123uuuugcl", "Enter", "Enter", "Enter", "Escape", *["ArrowDown", "Space"] * 3]
CLICKS = ".others button, .pick, .accept, [data-key=u], .concordance label, [data-mention]"


class Model:
    """Each name's (answer, type, candidates ruled out), and the complete documents."""

    def __init__(self, documents):
        self.documents = documents
        self.names = dict.fromkeys(documents, ("open", "PER", frozenset()))
        self.complete = set()
        self.stack = []

    def apply(self, given):
        key, names = given.get("key"), self.names
        if key == "u":
            names, heading, undone = self.stack.pop()
            self._set(names)
            if undone["names"] and "then" in given:
                assert given["then"] == undone["names"], "Undo must show what it took back."
            if heading:
                self._mark(*heading)
        elif key == "c":
            was = given["heading"] in self.complete
            self.stack.append((names, (given["heading"], was), given))
            self._mark(given["heading"], not was)
        else:
            changed = {name: self._answered(*names[name], given) for name in given["names"]}
            if key not in TYPES or names | changed != names:
                self.stack.append((names, None, given))
            self._set(names | changed)

    def _answered(self, answer, type, ruled_out, given):
        key, dialog, candidates = given.get("key"), given.get("dialog"), given["candidates"]
        if dialog:
            answer = {"search": given.get("hit"), "new-entry": given["label"]}.get(dialog, "asked")
        elif key == "x":
            return "open" if answer == candidates[0] else answer, type, ruled_out | {candidates[0]}
        elif key == "Enter" or key.isdigit():
            answer = candidates[0 if key == "Enter" else int(key) - 1]
        else:
            answer, type = STATES.get(key, answer), TYPES.get(key, type)
        return answer, type, ruled_out - {answer}

    def _set(self, names):
        reopened = [name for name in names if names[name][0] == "open" != self.names[name][0]]
        self.complete -= {self.documents[name] for name in reopened}
        self.names = names

    def _mark(self, document, complete):
        own = [self.names[name][0] for name in self.names if self.documents[name] == document]
        if not complete:
            self.complete.discard(document)
        elif "open" not in own:
            self.complete.add(document)


def saved_answers(log, network):
    """Those that the page showed as saved. If it was left first, those that the server took."""
    for entry, after in zip(log, [*log[1:], {"event": "page"}], strict=True):
        assert entry["event"] != "dropped", entry
        if entry["event"] == "answer":
            assert after["event"] != "answer", "A second answer was sent during a save."
            taken = any(
                entry["page"] in e.body and (e.status or 500) < 400 for e in network.exchanges
            )
            if after["event"] == "shown":
                yield entry | {"then": after["names"]}
            elif after["event"] == "page" and taken:
                yield entry


def stored(project):
    labels = {item.id: item.label for item in ITEMS} | {
        e.key: e.label for e in project.entities.all()
    }
    return {
        m.surface: (
            m.entity.label if m.entity else m.state,
            m.type,
            frozenset(labels[key] for key in m.rejected),
        )
        for m in Mention.objects.select_related("entity")
    }


class Editor:
    """Does anything at any moment, and mostly does not wait."""

    def __init__(self, page, network, chance):
        self.page, self.network, self.chance = page, network, chance

    def step(self):
        acts = [self.key, self.click, self.dialog, self.leave, self.wait, self.work]
        # A page may go while it is being pointed at.
        with suppress(Error):
            self.chance.choices(acts, [8, 4, 1, 1.2, 8, 5])[0]()

    def key(self):
        self.page.keyboard.press(self.chance.choice(KEYS))

    def work(self):
        """A few answers with care, and then perhaps second thoughts."""
        for key in [*self.chance.choices("ss1xnm", k=2), *"u" * self.chance.randrange(3)]:
            self.wait()
            self.page.keyboard.press(key)

    def click(self):
        boxes = self.page.locator(CLICKS).evaluate_all(
            "(all) => all.map((one) => one.getClientRects()[0]?.toJSON()).filter(Boolean)"
        )
        if boxes and not self.page.locator("dialog[open]").count():
            box = self.chance.choice(boxes)
            self.page.mouse.click(box["x"] + 8, box["y"] + 8, click_count=1)

    def dialog(self):
        new = f"Zio{self.chance.randrange(10**9)}"
        key, text = self.chance.choice([("/", "roma"), ("/", "parigi"), ("e", new), ("q", "chi")])
        self.page.keyboard.type(key + text)
        self.page.wait_for_timeout(self.chance.choice([0, 400]))
        self.page.keyboard.press("Enter")

    def leave(self):
        """Go elsewhere, whatever the warning. What is stalled then arrives late or never."""
        view = self.chance.choice(["queue/", "group/", "documents/", "queue/?state=unsure"])
        ways = [self.page.reload, self.page.go_back, lambda: self.page.goto(DESK + view)]
        with suppress(Error):
            self.chance.choice(ways)()
        self.network.settle(deliver=self.chance.random() < 0.5)
        if "/review/" in self.page.url and self.page.locator("#desk").count():
            # The page may have been made before a late answer arrived.
            self.page.reload()
        else:
            self.page.goto(DESK + view)

    def wait(self):
        for _ in range(PATIENCE // 50):
            if not self.page.locator("#desk[aria-busy]").count():
                break
            self.network.release(deliver=self.chance.random() < 0.7)
            self.page.wait_for_timeout(50)
        ready(self.page)
        if self.page.locator("dialog[open]").count():
            self.page.keyboard.press("Escape")


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_the_database_holds_the_answers_given_to_what_was_shown(
    page, network, project, montis, score, seed
):
    chance, faults = random.Random(seed), random.Random(-seed)
    documents = {}
    for number in range(14):
        names = [f"Name{number}n{n}" for n in range(chance.choice([1, 2, 9]))]
        for mention in montis(*names, title=f"Letter {number}"):
            first, second, third = chance.sample([item.id for item in ITEMS], 3)
            score(mention, **{first: chance.choice([0.3, 0.6, 0.6]), second: 0.2, third: 0.1})
            documents[mention.surface] = mention.document.title

    def fault(exchange):
        spoiled = "/review/" in exchange.path and faults.random() < 0.25
        return (faults.choice(FAULTS) if exchange.by_script else "delay") if spoiled else None

    page.add_init_script(path=Path(__file__).with_name("witness.js"))
    page.on("dialog", lambda warning: warning.accept())
    page.goto(DESK + "group/")
    network.fault = fault
    editor = Editor(page, network, chance)
    for _ in range(STEPS):
        editor.step()
    with suppress(Error):
        editor.wait()
    network.fault = lambda exchange: None
    page.goto(DESK + "queue/")
    network.settle()

    log = [json.loads(line) for line in page.evaluate("sessionStorage.log").splitlines()]
    model, given = Model(documents), list(saved_answers(log, network))
    for answer in given:
        model.apply(answer)
    assert stored(project) == model.names
    assert {d.title for d in project.documents.filter(complete=True)} == model.complete
    assert len(given) >= 40 and len({answer.get("key") for answer in given}) >= 6
