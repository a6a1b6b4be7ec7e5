"""Four real editions: new links come out as their editors write them."""

import re
import zipfile
from collections import Counter

import pytest

from annotations.formats import documents as formats
from annotations.formats.core.markup import Patch, read_tag
from annotations.formats.encoding.profile import pointers_of
from annotations.models import Mention
from annotations.services.register.lookup import Lookup
from annotations.services.review import decisions

LETTERS = {
    "edgeworth": "Encoded Letters/",
    "estournelles": "/Corpus/",
    "humboldt": "/letter/",
    "schnitzler": "/editions/",
}
TO_LEARN_FROM, TO_TEST_ON = 25, 12


def stripped(data, path):
    """The letter without its name tags, and without the lists at its back."""
    file = formats.parse_tei(data, path)
    patch = Patch(file.source.text, ignore_case=False)
    for tag in file.tags.values():
        for element in tag.elements:
            patch.unwrap(element)
    return re.sub(r"(?s)<back>.*</back>", "", patch.apply()).encode()


def what_counts(name):
    tag = read_tag(name.start_tag)
    return tag.name, dict(tag.attrs).get("type"), pointers_of(tag)


def chosen_files(shared_data, name, to_test_on, whole_register):
    """The register, the letters to learn from and the letters to test on, each by path."""
    tests = (shared_data / "running" / f"{name}-dev.txt").read_text("utf-8").splitlines()
    with zipfile.ZipFile(shared_data / "running" / f"{name}.zip") as archive:
        paths = sorted(path for path in archive.namelist() if path.endswith(".xml"))
        letters = [path for path in paths if LETTERS[name] in path and path not in tests]
        taught = letters[:: len(letters) // TO_LEARN_FROM][:TO_LEARN_FROM]
        taught, tests = ({p: archive.read(p) for p in ps} for ps in (taught, tests[:to_test_on]))
        registers = [path for path in paths if LETTERS[name] not in path]
        if len(registers) > 100 and not whole_register:
            named = set(re.findall(rb"H\d+", b"".join([*taught.values(), *tests.values()])))
            registers = [path for path in registers if path[-12:-4].encode() in named]
        return {path: archive.read(path) for path in registers}, taught, tests


def relink(edition, path, data):
    """Link each name to the entry that its editors chose. Returns those names."""
    original, document = formats.read(data, path), edition.document(path)
    lookup = Lookup(edition.project, path, (p for name in original.names for p in name.pointers))
    linked, by_entry = [], {}
    for name in original.names if original.text == document.current.text else ():
        entry = lookup.entry(name.pointers, name.type, original.text[name.start : name.end])
        if entry and entry.source:
            mention = Mention(
                project=edition.project, document=document, origin="editor", type="PER"
            )
            mention.place(original.text, name.start, name.end).save()
            by_entry.setdefault(entry.key, {})[mention.pk] = 0
            linked.append(name)
    for key, seen in by_entry.items():
        decisions.decide(None, edition.project, seen, decisions.Answer("linked", key))
    return linked


def reproduce(edition, shared_data, name, to_test_on=TO_TEST_ON, whole_register=False):
    """How many new tags are as the editors', how many there are, and how the others differ."""
    registers, taught, tests = chosen_files(shared_data, name, to_test_on, whole_register)
    edition.take(registers | taught | {path: stripped(data, path) for path, data in tests.items()})
    linked = {path: relink(edition, path, data) for path, data in tests.items()}
    written = edition.export()
    assert written.keys() == registers.keys() | taught.keys() | tests.keys()
    assert [path for path, data in (registers | taught).items() if written[path] != data] == []
    listed = ("PER", "LOC", "ORG")
    assert not edition.project.entities.living().filter(source="", type__in=listed).exists()
    others = Counter()
    for path, names in linked.items():
        ours = {(n.start, n.end): what_counts(n) for n in formats.read(written[path], path).names}
        theirs = ((what_counts(n), ours.get((n.start, n.end))) for n in names)
        others.update(f"{wanted} {found}" for wanted, found in theirs if wanted != found)
    total = sum(map(len, linked.values()))
    return total - others.total(), total, others


@pytest.mark.parametrize("name", LETTERS)
def test_new_tags_are_the_editors_own(edition, shared_data, name):
    same, total, others = reproduce(edition, shared_data, name)
    assert total > 40
    assert same >= 0.9 * total, others.most_common(5)
