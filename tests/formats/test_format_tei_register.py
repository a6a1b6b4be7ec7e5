"""Lists of entities in TEI."""
# Markup reads best on one line.
# ruff: noqa: E501

from annotations.formats.core.names import legal_id
from annotations.formats.core.records import (
    Change,
    Edits,
    Entry,
    Pointer,
)
from annotations.formats.documents import read, write
from annotations.formats.tei.new_files import write_register
from annotations.formats.tei.schema import schema_errors
from tests.formats.tei import Q1, URI, tei, with_qids


def test_an_edition_keeps_its_pointers_and_gains_the_qid_in_its_own_list():
    def file(idno):
        people = f'<listPerson>\n <person xml:id="p9">\n  <persName>B</persName>{idno}\n </person></listPerson>'
        return tei('<persName ref="#p9">B</persName>', source=people)

    def with_qid(data, qid):
        return with_qids(data, "a.xml", {Pointer("local", "p9"): qid})

    linked = with_qid(file(""), "Q1")
    assert linked == file(f'\n  <idno type="wikidata">{URI}Q1</idno>')
    assert read(linked, "a.xml").links() == {(0, 1): (Pointer("local", "p9"), Q1)}
    assert with_qid(linked, "Q2") == linked.replace(b"Q1", b"Q2")
    assert with_qid(linked, None) == file("")


def test_pointers_into_an_exported_register_resolve(tei_all):
    id = legal_id("1 Città <di> Parigi")
    entry = Entry(
        (Pointer("local", id), Q1), "Parigi & <co>", "LOC", ("Paris",), "-0052", None, "A city"
    )
    register = write_register([entry], "Places")
    assert schema_errors(tei_all, register, "register.xml") == []
    assert register.count(f">{URI}Q1</idno>".encode()) == 1
    reading = read(register, "register.xml")
    assert (reading.text, reading.entries, reading.ids) == ("", (entry,), {id})
    pointer = Pointer("file", f"register.xml#{id}")
    changes = [Change(0, 6, "LOC", (pointer,)), Change(7, 12, "LOC", (pointer,))]
    letter = write(tei("Parigi Paris"), "1816/a.xml", Edits(changes)).data
    assert letter.count(f'ref="../register.xml#{id}"'.encode()) == 2
    assert set(read(letter, "1816/a.xml").links().values()) == {(pointer,)}
