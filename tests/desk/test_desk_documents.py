import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html

from annotations.models import Decision, Document, DocumentVersion, Mention, State
from annotations.services.history import undo
from annotations.services.review import concordance, decisions, marking, text_layout
from annotations.services.review.decisions import Answer
from annotations.templatetags.desk import marked_text
from linking.errors import DelicateError


def span(document, words):
    start = document.current.text.index(words)
    return start, start + len(words)


def names(document):
    return list(document.mentions.order_by("start", "-end").values_list("surface", "type", "state"))


def select(document, words):
    return dict(zip(("start", "end"), span(document, words), strict=True))


def test_a_missed_name_is_added_mended_retyped_and_all_undone(tab, letter):
    document = letter("<p>Vidi il conte Monaldo Leopardi a Roma.</p>")
    page = tab(f"documents/{document.pk}/")
    page.press("add:LOC", **select(document, " Monaldo "))
    assert names(document) == [("Monaldo", "LOC", "open")]
    page.press("link:Q1")
    page.press("mend", **select(document, "Monaldo Leopardi"))
    page.press("type:PER")
    assert names(document) == [("Monaldo Leopardi", "PER", "linked")]
    for _ in range(3):
        page.press("u")
    assert names(document) == [("Monaldo", "LOC", "open")]
    page.press("u")
    assert names(document) == []


def test_names_nest_but_neither_cross_nor_coincide(letter, editor):
    document = letter("<p>Lessi la Vita di [[Vittorio Alfieri]] da Asti.</p>")
    marking.add(editor, document, span(document, "Vita di Vittorio Alfieri"), "WORK")
    for words, reason in [("Alfieri da Asti", "cross|cannot"), ("Vittorio Alfieri", "already")]:
        with pytest.raises(DelicateError, match=reason):
            marking.add(editor, document, span(document, words), "PER")
    text = html.fromstring(marked_text(text_layout.part(document), None))
    assert text.xpath("//span/span/text()") == ["Vittorio Alfieri"]


def test_a_span_that_cannot_be_written_is_refused_with_the_reason(tab, letter):
    document = letter("<p>Scrissi a Pietro</p><p>Giordani rispose.</p>")
    start, end = span(document, "Pietro")[0], span(document, "Giordani")[1]
    response = tab(f"documents/{document.pk}/").press("add:PER", start=start, end=end)
    assert response.status_code == 400
    assert "cannot be marked in 1.xml: " in response.text
    assert names(document) == []


def test_offsets_from_an_older_version_are_refused(letter, editor):
    document = letter("<p>Roma</p>")
    with pytest.raises(DelicateError, match="imported again"):
        marking.add(editor, document, (0, 4), "LOC", version=0)


def test_a_removed_name_can_be_marked_again(tab, letter):
    document = letter("<p>A [[Roma]].</p>")
    page = tab(f"documents/{document.pk}/")
    page.press("d")
    page.press("add:LOC", **select(document, "Roma"))
    assert names(document) == [("Roma", "LOC", "open")]


def test_mending_a_name_that_a_colleague_has_changed_is_a_conflict(letter, project, editor, lead):
    mention = letter("<p>A [[Roma]].</p>").mentions.get()
    decisions.decide(lead, project, {mention.pk: 0}, Answer(State.NIL))
    assert marking.mend(editor, mention, 0, type="LOC").conflicts == [mention]
    assert names(mention.document) == [("Roma", "PER", "nil")]


def test_apply_to_all_takes_whole_words_only(tab, letter, project, lead):
    body = "[[Roma]], Romagna, Romania, Roma&#x300;, aRoma; "
    body += "[[Banco di Roma]], [[Roma]], [[Roma]], Roma."
    document = letter(f"<p>{body}</p>")
    colleagues = document.mentions.order_by("start").last()
    decisions.decide(lead, project, {colleagues.pk: 0}, Answer(State.NIL))
    page = tab(f"documents/{document.pk}/")
    page.press("link:Q220")
    assert "Link the 2 other “Roma”" in page.text
    page.press("a")
    states = [(surface, state) for surface, _, state in names(document)]
    linked, nil = ("Roma", "linked"), ("Roma", "nil")
    assert states == [linked, ("Banco di Roma", "open"), linked, nil, linked]
    assert document.mentions.order_by("start").last().end == len(document.current.text.rstrip()) - 1
    undo.undo(None, project, Decision.objects.filter(batch=project.batches.latest("pk")))
    assert [state for *_, state in names(document)] == ["linked", "open", "open", "nil"]


def test_a_document_is_complete_only_when_every_name_has_an_answer(tab, montis):
    [mention], [other] = montis("Monti"), montis("Monti")
    page = tab("documents/")
    assert "Still to review in this document: 1" in page.press("c").text
    page.press("Enter")
    page.press("c")
    assert Document.objects.get(pk=mention.document_id).complete
    assert tab("documents/").shown == [other.pk]


def test_a_note_follows_the_paragraph_that_calls_it(letter):
    document = letter("<p>Uno<note>Vedi [[Monti]].</note> due.</p><p>Tre [[Foscolo]].</p>")
    part = text_layout.part(document)
    assert [passage.kind for passage in part.passages] == ["paragraph", "note", "paragraph"]
    assert [name.surface for name in part.names] == ["Monti", "Foscolo"]


def test_a_long_document_is_reviewed_in_parts(tab, letter, monkeypatch):
    monkeypatch.setattr(text_layout, "PART_LENGTH", 100)
    document = letter(f"<p>[[Monti]] {'Molte parole. ' * 20}</p><p>[[Foscolo]]</p>")
    count = text_layout.part(document).count
    passages = [p for n in range(count) for p in text_layout.part(document, n + 1).passages]
    assert "".join(document.current.text[p.start : p.end] for p in passages).count("parole") == 20
    page = tab(f"documents/{document.pk}/")
    assert f"Part 1 of {count}" in page.text
    page.press("n")
    assert f"Part {count} of {count}" in page.text
    assert page.shown == [document.mentions.get(surface="Foscolo").pk]


def test_concordance_lines_count_code_points(letter):
    document = letter("<p>𝔄 😀 [[Monti]] 😀 scrisse una lunga lettera</p>")
    [line] = concordance.lines(document.mentions.all(), width=14)
    assert (line.before, line.after) == ("𝔄 😀 ", " 😀 scrisse …")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.text('a<&"😀\u0308 ', min_size=1, max_size=12),
    st.lists(st.tuples(*[st.integers(0, 11)] * 2)),
)
def test_marking_up_never_changes_the_text(text, pairs):
    spans = sorted({(a, b) for a, b in pairs if a < b <= len(text)}, key=lambda s: (s[0], -s[1]))
    marked = [Mention(pk=pk, start=a, end=b) for pk, (a, b) in enumerate(spans, 1)]
    part = text_layout.Part(
        1, 1, DocumentVersion(text=text), [text_layout.Passage(0, len(text), names=marked)]
    )
    page = html.fromstring(marked_text(part, None))
    assert page.text_content() == text
    for name, element in zip(marked, page.iter("span"), strict=True):
        assert text[name.start : name.end].startswith(element.text_content())


def test_a_fully_tagged_document_is_offered_only_for_names_to_review(tab, letter, montis):
    letter("<p>Nessun nome.</p>", tagging="full")
    [mention] = montis("Monti", tagging="full")
    assert tab("documents/").shown == [mention.pk]


def test_a_name_that_was_never_scored_shows_no_probability(tab, letter):
    document = letter("<p>[[Monti]]</p>")
    page = tab(f"documents/{document.pk}/")
    page.press("link:Q1")
    assert "Vincenzo Monti" in page.page.find_class("candidate")[0].text_content()
    assert "%" not in page.text
