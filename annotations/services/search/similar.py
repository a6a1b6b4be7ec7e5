"""Finding more of an entry: the untagged places that look like one of its names."""

import re
from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Count, Min

from annotations.models import Document, DocumentVersion, Entity, Mention, Project, State
from annotations.services.search import hits, query, words
from annotations.services.search.hits import Hit
from annotations.services.search.query import MAX_WORDS, Term
from linking.records import year_of

MAX_NAMES = 20
MAX_PLACES = 500
SHORTEST_PART = 3
SAMPLE, LEAST_SHARE = 200, 0.3
# What each doubt leaves of a place's rank. These order the lines, and are no probabilities.
SURNAME, FORENAME, NEAR_WORD, NEAR_PHRASE = 0.5, 0.15, 0.4, 0.7
LOWER_CASE, COMMON, TOO_EARLY, NOT_NAMED_HERE = 0.1, 0.3, 0.2, 0.8

Words = tuple[str, ...]


@dataclass(frozen=True)
class _Form:
    phrase: tuple[Term, ...]
    weight: float
    reason: str


def count_like(mention: Mention) -> int:
    """How many untagged places have the same words, up to MAX_PLACES."""
    found = words.split(mention.surface)[0]
    phrase = [Term((word,)) for word in found] if len(found) <= MAX_WORDS else []
    return len(hits.untagged(mention.project, phrase, MAX_PLACES))


def places(entry: Entity) -> list[Hit]:
    """The likeliest first, and at most MAX_PLACES."""
    weighted: list[tuple[float, Hit]] = []
    for form in _forms(entry):
        found = hits.untagged(entry.project, form.phrase, MAX_PLACES)
        weight = form.weight * (COMMON if len(found) == MAX_PLACES else 1)
        for hit in found:
            hit.reason = form.reason
            weighted.append((weight, hit))
    ranked = _in_context(entry, _longest(weighted))
    ranked.sort(key=lambda pair: (-pair[0], pair[1].position))
    return [hit for _, hit in ranked[:MAX_PLACES]]


def _names(entry: Entity) -> list[str]:
    """The label, the wordings that are linked to it, then its other names."""
    linked = entry.mentions.values("key").annotate(uses=Count("*"), surface=Min("surface"))
    wordings = [row["surface"] for row in linked.order_by("-uses", "key")[: MAX_NAMES // 2]]
    # An edition may tag "he" or "my brother", which says nothing of the next one.
    wordings = [w for w in wordings if not w.islower() or entry.label.islower()]
    names = []
    for name in [entry.label, *wordings, *entry.aliases]:
        # A library's heading, such as "Genebrard, Gilbert (1535-1597)".
        name = re.sub(r",[^,]*\d[^,]*$", "", re.sub(r"\([^()]*\)", "", name))
        surname, comma, forename = name.partition(",")
        names.append(f"{forename} {surname}" if comma and entry.type == "PER" else name)
    return names


def _forms(entry: Entity) -> list[_Form]:
    wanted: dict[Words, tuple[float, str]] = {}
    names = _names(entry)
    for name in names:
        if 0 < len(whole := tuple(words.split(name)[0])) <= MAX_WORDS:
            wanted.setdefault(whole, (1, "its name"))
    for name in names if entry.type == "PER" else ():
        for number, part in enumerate(reversed(re.findall(words.WORD, name))):
            if len(part) >= SHORTEST_PART and part[0].isupper():
                weight = FORENAME if number else SURNAME
                wanted.setdefault((words.folded(part),), (weight, "part of its name"))
    forms = []
    for whole, (weight, reason) in list(wanted.items())[: 2 * MAX_NAMES]:
        phrase = tuple(Term((word,)) for word in whole)
        # A title or a common forename is in many entries' names, and says nothing of this one.
        if (share := _share(entry, phrase)) >= LEAST_SHARE or weight == 1:
            forms.append(_Form(phrase, weight * share, reason))
    forms = sorted(forms, key=lambda form: -form.weight)[:MAX_NAMES]
    return forms + [
        near for form in forms if form.weight > FORENAME and (near := _near(entry.project, form))
    ]


def _near(project: Project, form: _Form) -> _Form | None:
    """Other spellings and endings of a form."""
    terms = [query.near_term(project, term.spellings[0]) for term in form.phrase]
    if all(len(term.spellings) == 1 for term in terms):
        return None
    if len(terms) == 1:
        return _Form((Term(terms[0].spellings[1:]),), form.weight * NEAR_WORD, "a near spelling")
    return _Form(tuple(terms), form.weight * NEAR_PHRASE, "a near spelling")


def _share(entry: Entity, phrase: tuple[Term, ...]) -> float:
    """Of the first answers on these words, the share that went to this entry. 1 without any."""
    sample = hits.find(entry.project, phrase, limit=SAMPLE).hits
    answers = [
        any(name.entity == entry.pk for name in hit.names)
        for hit in sample
        if any(name.state in (State.LINKED, State.NOT_NAME) for name in hit.names)
    ]
    return (sum(answers) + 0.5) / (len(answers) + 0.5)


def _longest(weighted: list[tuple[float, Hit]]) -> list[tuple[float, Hit]]:
    """Of places that overlap, the longest, with the best of their weights."""
    kept: dict[int, list[tuple[float, Hit]]] = defaultdict(list)
    for weight, hit in sorted(weighted, key=lambda pair: (pair[1].start - pair[1].end, -pair[0])):
        others = kept[hit.document]
        for index, (best, other) in enumerate(others):
            if other.start < hit.end and hit.start < other.end:
                others[index] = (max(best, weight), other)
                break
        else:
            others.append((weight, hit))
    return [pair for some in kept.values() for pair in some]


def _in_context(entry: Entity, weighted: list[tuple[float, Hit]]) -> list[tuple[float, Hit]]:
    """Weigh the capital letter, the document's date and its other names."""
    by_version = defaultdict(list)
    for weight, hit in weighted:
        by_version[hit.version].append((weight, hit))
    documents = {hit.document for _, hit in weighted}
    naming = set(entry.mentions.values_list("document", flat=True))
    born = year_of(entry.date) if entry.type == "PER" else None
    early = (
        Document.objects.filter(pk__in=documents, year__lt=born)
        if born
        else Document.objects.none()
    )
    too_early = set(early.values_list("pk", flat=True))
    proposed = [name.pk for _, hit in weighted for name in hit.names]
    rejections = Mention.objects.filter(pk__in=proposed).values_list("pk", "rejected")
    ruled_out = {pk for pk, keys in rejections if entry.key in keys}
    ranked = []
    versions = DocumentVersion.objects.filter(pk__in=by_version).only("text", "unannotated")
    for version in versions.iterator(20):
        for weight, hit in by_version[version.pk]:
            if version.text[hit.start : hit.end].islower() and not entry.label.islower():
                weight *= LOWER_CASE
            weight *= TOO_EARLY if hit.document in too_early else 1
            weight *= 1 if hit.document in naming else NOT_NAMED_HERE
            wanted = version.is_annotated(hit.start, hit.end)
            if wanted and not any(name.pk in ruled_out for name in hit.names):
                ranked.append((weight, hit))
    return ranked
