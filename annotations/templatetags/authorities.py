from django import template
from django.db.models import QuerySet

from annotations.models.authorities import Authority

register = template.Library()


@register.simple_tag
def enabled_authorities() -> QuerySet[Authority]:
    return Authority.objects.filter(enabled=True).defer("manifest")
