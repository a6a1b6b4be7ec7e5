"""What other pages show of the team's work."""

from collections import Counter
from contextlib import suppress
from typing import Any

from django import template
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import DatabaseError
from django.utils.html import format_html

from annotations.models import Mention, Reply
from annotations.services.accounts import passwords
from annotations.services.quality import double_review
from annotations.services.team import questions

register = template.Library()


@register.filter
def replies(mention: Mention) -> list[Reply]:
    return list(questions.replies_about(mention)) if mention.revision else []


@register.simple_tag(takes_context=True)
def waiting_counts(context: template.Context) -> dict[str, int]:
    """For the menu: how many things wait for this person on each page."""
    user: Any = context.get("user")
    counts = Counter[str]()
    # The menu is also on the page that says that the database has failed.
    with suppress(DatabaseError):
        if user and user.is_staff:
            counts["account"] = passwords.undelivered().count()
        if context.get("can_edit"):
            project = context["project"]
            counts["questions"] = questions.waiting_for_asker(user, project).count()
            counts["quality"] = double_review.waiting_for(user, project).count()
        if context.get("is_lead"):
            counts["questions"] += questions.unanswered(project).count()
            counts["quality"] += double_review.unsettled(project).count()
    return counts


@register.filter
def with_count(label: str, count: int) -> str:
    if not count:
        return label
    badge = '{}&nbsp;<span class="badge info" title="Waiting for you">{}</span>'
    return format_html(badge, label, intcomma(count))
