"""What decisions and changes to the register have in common."""

from typing import Any

from django.db import models

# The rows that are somebody's work and still count: neither reversals nor undone.
STANDING = models.Q(undoes=None, undone=False)


def where_set(field: str, name: str) -> models.Index:
    """An index without the nulls, which SQLite would otherwise walk for `field=None`."""
    return models.Index(fields=[field], condition=~models.Q(**{field: None}), name=name)


class HistoryRow(models.Model):
    """Rows are only appended. A reversal is a row that takes an original back, or restores it."""

    undoes = models.ForeignKey(
        "self", models.RESTRICT, null=True, db_index=False, related_name="undone_by"
    )
    restores = models.BooleanField(default=False)
    # Derived. An original is undone while its latest reversal takes it back, and a reversal
    # once its original has a later one.
    undone = models.BooleanField(default=False)

    class Meta:
        abstract = True

    @property
    def original(self) -> Any:
        return self.undoes or self
