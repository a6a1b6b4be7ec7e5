"""How dates, figures and links are written on every page."""

import calendar
import uuid
from typing import Protocol

from django import template
from django.urls import reverse
from django.utils.html import format_html

from annotations.models import Mention, Status
from annotations.models.encoding import type_label
from linking import records

register = template.Library()


class Dated(Protocol):
    date: str | None
    end_date: str | None


@register.filter
def year(date: str | None) -> str:
    number = records.year_of(date)
    if number is None:
        return ""
    return f"{-number} BCE" if number < 0 else str(number)


@register.filter
def day(date: str | None) -> str:
    """A date at its own precision: "1821", "May 1821", "15 Mar 44 BCE"."""
    if not date:
        return ""
    month, day, *_ = [*map(int, date[1:].split("-")[1:]), 0, 0]
    return " ".join(filter(None, [str(day or ""), calendar.month_abbr[month], year(date)]))


@register.filter
def period(start: str | None, end: str | None = None) -> str:
    """A document's date, or its range of dates."""
    if start and end and start != end:
        return f"{day(start)} – {day(end)}"
    return day(start or end) or "undated"


@register.filter
def lifespan(entity: Dated) -> str:
    start, end = year(entity.date), year(entity.end_date)
    if start and end:
        return f"{start.removesuffix(' BCE') if end.endswith('BCE') else start}–{end}"
    return f"from {start}" if start else f"until {end}" if end else ""


@register.filter
def percent(share: float | str | None, digits: int = 0) -> str:
    """Rounding never turns a doubt into a certainty."""
    if share is None or isinstance(share, str):
        return "–"
    step = 10.0**-digits
    if 100 - step < 100 * share < 100:
        return f">{100 - step:.{digits}f}%"
    if 0 < 100 * share < step:
        return f"<{step:.{digits}f}%"
    return f"{100 * share:.{digits}f}%"


@register.filter
def type_name(code: str) -> str:
    return type_label(code or "")


@register.filter
def wikidata_link(qid: str) -> str:
    if not records.is_qid(qid or ""):
        return ""
    return format_html(
        '<a href="https://www.wikidata.org/wiki/{0}" target="_blank" rel="noreferrer">{0}</a>', qid
    )


@register.filter
def state_badge(mention: Mention) -> str:
    """The state of a mention or a decision."""
    if mention.status == Status.AUTOMATIC:
        return format_html('<span class="badge automatic">{}</span>', "Linked automatically")
    return format_html(
        '<span class="badge {}">{}</span>', mention.state, mention.get_state_display()
    )


@register.simple_tag
def action_token() -> str:
    """For a form's hidden field: the same token sent twice counts once."""
    return uuid.uuid4().hex


@register.simple_tag(takes_context=True)
def nav_link(
    context: template.Context, label: str, name: str, *args: str, section: str = ""
) -> str:
    """A link that is marked current on pages whose URL name starts with a word of `section`."""
    address = reverse(name, args=args)
    match = getattr(context.get("request"), "resolver_match", None)
    if match and (match.url_name or "").startswith(tuple((section or name).split())):
        return format_html('<a href="{}" aria-current="page">{}</a>', address, label)
    return format_html('<a href="{}">{}</a>', address, label)
