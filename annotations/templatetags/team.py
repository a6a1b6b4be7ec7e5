"""What other pages show of the team's work."""

from django import template

from annotations.models import Mention, Reply
from annotations.services.quality import double_review
from annotations.services.team import questions

register = template.Library()


@register.filter
def replies(mention: Mention) -> list[Reply]:
    return list(questions.replies_about(mention)) if mention.revision else []


@register.simple_tag(takes_context=True)
def waiting_counts(context: template.Context) -> dict[str, int]:
    """For the menu: what waits for this member under Questions and under Quality."""
    user, project = context["user"], context["project"]
    if not context["can_edit"]:
        return {}
    asked = questions.waiting_for_asker(user, project).count()
    quality = double_review.waiting_for(user, project).count()
    if context["is_lead"]:
        asked += questions.unanswered(project).count()
        quality += double_review.unsettled(project).count()
    return {"questions": asked, "quality": quality}
