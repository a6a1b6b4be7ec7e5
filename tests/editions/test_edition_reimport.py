from annotations.models import DocumentVersion, Mention
from annotations.services.register import register
from annotations.services.review import marking
from tests.editions.samples import WIKIDATA, people, tei

PARIS = (
    "<p>Sono partito da Parigi di buon mattino con la diligenza.</p>\n"
    "<p>Mio fratello resta a Parigi ancora per qualche mese.</p>\n"
    "<p>Di Parigi non voglio più sentir parlare, credimi.</p>"
)
OPENING = "<p>Ti scrivo in fretta, perché la posta per Parigi parte.</p>\n"
TAGGED = "Ho scritto ieri a <persName{}>Monti</persName> per avere il suo parere."


def states(edition):
    return [(m.state, m.status, m.entity and m.entity.qid) for m in edition.mentions()]


def ref(qid):
    return f' ref="{WIKIDATA}{qid}"'


def test_case_11_decisions_stay_with_their_words(edition):
    edition.take({"a.xml": tei(PARIS)})
    linked = [edition.mark("Parigi", "LOC", nth) for nth in (0, 2)]
    for mention in linked:
        edition.decide(mention, "Q90")
    before = [mention.revision for mention in edition.mentions()]
    assert "2 moved" in edition.take({"a.xml": tei(OPENING + PARIS)})
    assert edition.mentions() == linked
    assert [mention.revision - 1 for mention in edition.mentions()] == before
    tag = f"<placeName{ref('Q90')}>Parigi</placeName>"
    expected = PARIS.replace("da Parigi", f"da {tag}").replace("Di Parigi", f"Di {tag}")
    assert edition.text() == tei(OPENING + expected)


def test_case_11_a_doubtful_name_goes_back_to_review_and_a_vanished_one_keeps_its_row(edition):
    edition.take({"a.xml": tei(PARIS)})
    first, _, last = mentions = [edition.mark("Parigi", "LOC", nth) for nth in range(3)]
    for mention in mentions:
        edition.decide(mention, "Q90")
    shorter = PARIS.replace("da Parigi", "da Perugia").rpartition("\n")[0]
    said = edition.take({"a.xml": tei(shorter)})
    assert "“Perugia” is back in review" in said
    assert "is no longer in the text" in said
    assert states(edition) == [("open", "", None), ("linked", "validated", "Q90")]
    assert "Q90" in Mention.objects.get(pk=first.pk).decision.comment
    assert Mention.with_vanished.get(pk=last.pk, vanished=True).decisions.count() == 2


def test_a_passage_that_comes_back_brings_its_decisions(edition):
    whole = tei(f"{PARIS}\n<p>{TAGGED.format('')}</p>")
    edition.take({"a.xml": whole})
    edition.decide(edition.mentions()[0], "Q1")
    edition.decide(edition.mark("Parigi", "LOC", 2), "Q90")
    expected = edition.text()
    for ending in ("", "<p>Addio.</p>"):
        edition.take({"a.xml": tei(PARIS.rpartition("\n")[0] + ending)})
    assert not edition.mentions()
    assert "2 back with their decisions" in edition.take({"a.xml": whole})
    assert edition.text() == expected


def test_case_17_our_links_keep_their_history_and_can_still_be_undone(edition):
    body = PARIS + f"\n<p>{TAGGED.format('')}</p>"
    edition.take({"a.xml": tei(body)})
    batches = [edition.decide(edition.mark("Parigi", "LOC"), "Q90")]
    batches.append(edition.decide(edition.mentions("Monti")[0], "Q433423"))
    before = [(m.pk, m.status, m.decision_id) for m in edition.mentions()]
    edition.take({"a.xml": edition.text().replace("buon mattino", "buon'ora")})
    assert [(m.pk, m.status, m.decision_id) for m in edition.mentions()] == before
    for batch in batches:
        edition.undo(batch)
    assert edition.text() == tei(body.replace("buon mattino", "buon'ora"))


def test_a_name_rewritten_inside_our_tag_goes_back_to_review(edition):
    edition.take({"a.xml": tei(PARIS)})
    edition.decide(edition.mark("Parigi", "LOC"), "Q90")
    edition.take({"a.xml": edition.text().replace(">Parigi<", ">Perugia<")})
    assert states(edition) == [("open", "", None)]


def test_undoing_a_correction_gives_the_edition_its_own_link_back(edition):
    source = tei(TAGGED.format(ref("Q1")))
    edition.take({"a.xml": source})
    batch = edition.decide(edition.mentions()[0], "Q2")
    edition.take(edition.export())
    assert states(edition) == [("linked", "validated", "Q2")]
    edition.undo(batch)
    assert edition.text() == source


def test_a_tag_removed_as_no_name_returns_with_an_undo(edition):
    source = tei(TAGGED.format(ref("Q1")))
    edition.take({"a.xml": source})
    batch = edition.decide(edition.mentions()[0], state="not_name")
    assert "persName" not in edition.text()
    edition.take(edition.export())
    edition.undo(batch)
    assert edition.text() == source


def test_an_older_export_does_not_bring_back_a_changed_answer(edition):
    edition.take({"a.xml": tei(TAGGED.format(""))})
    edition.decide(edition.mentions()[0], "Q1")
    older = edition.export()
    edition.decide(edition.mentions()[0], "Q2")
    edition.take(older)
    assert edition.text() == tei(TAGGED.format(ref("Q2")))
    corrected = older["a.xml"].replace(b"ieri", b"oggi")
    edition.take({"a.xml": corrected})
    assert edition.text() == corrected.decode().replace("Q1", "Q2")


def test_a_link_changed_by_hand_against_a_decision_goes_to_review(edition):
    edition.take({"a.xml": tei(TAGGED.format(""))})
    edition.decide(edition.mentions()[0], "Q1")
    by_hand = edition.text().replace("Q1", "Q2")
    said = edition.take({"a.xml": by_hand})
    assert "Q1" in said
    assert "Q2" in said
    assert states(edition) == [("open", "", None)]
    assert edition.text() == by_hand


def test_an_imported_link_follows_the_file(edition):
    for attribute, expected in [("", None), (ref("Q1"), "Q1"), (ref("Q2"), "Q2"), ("", None)]:
        source = tei(TAGGED.format(attribute))
        edition.take({"a.xml": source})
        assert [state[2] for state in states(edition)] == [expected]
        assert edition.text() == source


def test_a_pointer_added_by_hand_beside_ours_is_kept(edition):
    edition.take({"a.xml": tei(TAGGED.format(""))})
    batch = edition.decide(edition.mentions()[0], "Q1")
    by_hand = edition.text().replace('Q1"', 'Q1 http://viaf.org/viaf/7"')
    edition.take({"a.xml": by_hand})
    assert edition.text() == by_hand
    edition.undo(batch)
    assert edition.text() == tei(TAGGED.format(' ref="http://viaf.org/viaf/7"'))


def test_a_mended_span_survives_before_and_after_its_export(edition):
    body = "Ho scritto ieri a Vincenzo <persName key='k7'>Monti</persName> per avere un parere."
    edition.take({"a.xml": tei(body)})
    (mention,) = edition.mentions()
    marking.mend(None, mention, mention.revision, (mention.start - 9, mention.end))
    edition.take({"a.xml": tei(f"Caro mio. {body}")})
    assert 'key="k7">Vincenzo Monti</persName>' in edition.text()
    edition.take(edition.export())
    assert [(m.pk, m.surface) for m in edition.mentions()] == [(mention.pk, "Vincenzo Monti")]


def test_an_entrys_qid_comes_back_and_can_be_taken_away_again(edition):
    source = tei(TAGGED.format(' ref="#p1"'), people(("p1", "Vincenzo Monti")))
    edition.take({"a.xml": source})
    entity = register.identify(None, edition.project, edition.mentions()[0].entity, "Q1")
    edition.take(edition.export())
    assert [m.entity for m in edition.mentions()] == [entity]
    register.edit(None, edition.project, entity, {"qid": ""})
    assert edition.text() == source


def test_mentions_are_moved_first_if_the_stored_bytes_now_read_differently(edition):
    edition.take({"a.xml": tei(PARIS)})
    edition.decide(edition.mark("Parigi", "LOC"), "Q90")
    expected, (mention,) = edition.text(), edition.mentions()
    DocumentVersion.objects.update(text="12 " + edition.document().current.text)
    Mention.objects.update(start=mention.start + 3, end=mention.end + 3)
    assert edition.text() == expected
