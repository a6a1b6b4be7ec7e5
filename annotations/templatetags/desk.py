"""Template tags of the desk: life-span timelines, candidates' particulars and marked text."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from html import escape

from django import template
from django.db.models import prefetch_related_objects
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from annotations.models import Document, Entity, Mention, Project, State, Status
from annotations.services.review.text_layout import Part, Passage
from annotations.services.suggestions.suggestions import Candidate
from annotations.templatetags import ui
from linking import records
from linking.records import year_of

register = template.Library()

WIDTH = 120
YEARS_BEFORE, YEARS_AFTER = 120, 50
# How far a life with one known end is drawn.
LIFE = 80
# A proposal below this probability of being a name is drawn as doubtful.
LIKELY_NAME = 0.6
IDENTIFIERS_SHOWN = 2
SCHEMES = {"gnd": "GND", "viaf": "VIAF", "geonames": "GeoNames"}


@dataclass(frozen=True)
class Axis:
    """The documents' range of years, drawn at the same position on every timeline."""

    first: int
    last: int

    def x(self, year: float) -> int:
        left, right = self.first - YEARS_BEFORE, self.last + YEARS_AFTER
        return round(WIDTH * min(max((year - left) / (right - left), 0), 1))

    def __str__(self) -> str:
        ends = [f"{-y} BCE" if y < 0 else str(y) for y in sorted({self.first, self.last})]
        return "–".join(ends)


@register.simple_tag
def time_axis(documents: Sequence[Document]) -> Axis | None:
    years = [y for d in documents for date in (d.date, d.date_end) if (y := year_of(date))]
    return Axis(min(years), max(years)) if years else None


@register.simple_tag
def timeline(candidate: Candidate, axis: Axis | None) -> str:
    """A life span as a bar, and the documents' date as a line across it."""
    start, end = year_of(candidate.date), year_of(candidate.end_date)
    if axis is None or not (start or end):
        return ""
    person = "PER" in candidate.types
    first = start or (end or 0) - LIFE
    last = end or (first + LIFE if person else axis.last + YEARS_AFTER)
    if start and start > axis.last:
        tone, words = "late", f"Begins {start - axis.last} years after"
    elif last < axis.first:
        tone, words = "past", "Ends before"
    else:
        tone, words = "alive", "Spans"
    left, right = axis.x(first), axis.x(last)
    if right == 0:
        life = '<path class="life" d="M0 7l7-4v8z"/>'
    elif left == WIDTH:
        life = f'<path class="life" d="M{WIDTH} 7l-7-4v8z"/>'
    else:
        known = "life" if start and end else "life guessed"
        width = max(right - left, 3)
        life = f'<rect class="{known}" x="{left}" y="4" width="{width}" height="6" rx="3"/>'
    now, until = axis.x(axis.first), axis.x(axis.last)
    return mark_safe(
        f'<svg class="timeline {tone}" viewBox="0 0 {WIDTH} 14" role="img">'
        f'<title>{words} the date of the text, {axis}</title><path class="track" d="M0 7H{WIDTH}"/>'
        f'{life}<rect class="now" x="{now}" width="{max(until - now, 1.5)}" height="14"/></svg>'
    )


@register.simple_tag
def marked_text(part: Part, current: Mention | None, hidden: Collection[int] = ()) -> SafeString:
    """Each passage holds exactly its own characters, so that a selection maps back to offsets."""
    calls = [passage for passage in part.passages if passage.anchor is not None]
    html = []

    def opening(name: Mention) -> str:
        chosen = ' aria-current="true"' if name == current else ""
        style, title = ("withheld", "Second opinion") if name.pk in hidden else _look(name)
        return (
            f'<span class="name {style}" data-mention="{name.pk}" title="{escape(title)}"{chosen}>'
        )

    for passage in part.passages:
        own = [] if passage.kind == "note" else calls
        called = [note for note in own if passage.start <= (note.anchor or 0) <= passage.end]
        note = f' data-note="{passage.number}" role="note"' if passage.number else ""
        left_out = any(a <= passage.start and passage.end <= b for a, b in part.version.unannotated)
        style = escape(passage.kind) + (" unannotated" if left_out else "")
        html.append(
            f'<p class="{style}" data-start="{passage.start}"{note}>'
            f"{_passage(part.version.text, passage, called, opening)}</p>"
        )
    return mark_safe("".join(html))


def _passage(
    text: str, passage: Passage, notes: list[Passage], opening: Callable[[Mention], str]
) -> str:
    # Tags as (offset, rank among those at that offset, HTML).
    tags = [(n.anchor or 0, 1, f'<sup data-note="{n.number}"></sup>') for n in notes]
    around: list[int] = []
    for name in passage.names:
        start = max(name.start, passage.start)
        around = [end for end in around if end > start]
        end = min(name.end, passage.end, *around)
        around.append(end)
        tags += [(start, 2, opening(name)), (end, 0, "</span>")]
    pieces, at = [], passage.start
    for offset, _, tag in sorted(tags, key=lambda tag: tag[:2]):
        pieces += [escape(text[at:offset]), tag]
        at = offset
    pieces.append(escape(text[at : passage.end]))
    # A browser would drop these two or merge them with a neighbour, and so shift the offsets.
    return "".join(pieces).replace("\r", " ").replace("\0", " ")


def _look(name: Mention) -> tuple[str, str]:
    """A name's CSS classes and its tooltip."""
    if (chance := name_chance(name)) is not None:
        style = "open doubtful" if doubtful_name(name) else "open"
        return style, f"{ui.percent(chance)} likely a name"
    state = Status.AUTOMATIC if name.status == Status.AUTOMATIC else name.state
    return state, name.entity.label if name.entity else name.get_state_display()


@register.filter
def name_chance(mention: Mention) -> float | None:
    """How likely a proposal of the detector is to be a name, until a person has touched it."""
    untouched = mention.state == State.OPEN and not mention.revision
    return mention.name_probability if untouched else None


@register.filter
def doubtful_name(mention: Mention) -> bool:
    chance = name_chance(mention)
    return chance is not None and chance < LIKELY_NAME


@register.filter
def with_entries(
    candidates: Sequence[Candidate], project: Project
) -> list[tuple[Candidate, Entity | None]]:
    """Pair each candidate with its entry in the register, if it has one."""
    entries = project.entities.defer("candidates", "declared").by_key([c.id for c in candidates])
    prefetch_related_objects(list(entries.values()), "identifiers")
    return [(candidate, entries.get(candidate.id)) for candidate in candidates]


@register.simple_tag(takes_context=True)
def particulars(
    context: template.Context, candidate: Candidate | records.Entity, entry: Entity | None
) -> str:
    """What tells a candidate from a namesake: its type, dates, own id and identifiers."""
    years = ui.lifespan(candidate)  # type: ignore[arg-type]
    parts = [ui.type_name(candidate.types[0]) if candidate.types else "", years]
    if entry and (entry.own_id or not entry.qid):
        page = reverse("entity", args=[context["project"].slug, entry.pk])
        parts.append(format_html('<a href="{}">{}</a>', page, entry.own_id or "register"))
    parts.append(ui.wikidata_link(entry.qid if entry else candidate.id))
    known = [f"{SCHEMES[s]} {v}" for s, v in (entry.outside_ids if entry else ()) if s in SCHEMES]
    parts += known[:IDENTIFIERS_SHOWN]
    return format_html_join(" · ", "{}", ([part] for part in parts if part))
