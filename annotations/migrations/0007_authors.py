from django.db import migrations
from django.db.models import F, OuterRef, Subquery


def fill_in(apps, schema_editor):
    """Mark what was undone, and credit each answer to whoever gave it."""
    alias = schema_editor.connection.alias
    batches, decisions, changes = (
        apps.get_model("annotations", name).objects.using(alias)
        for name in ("Batch", "Decision", "EntityChange")
    )
    for rows in (decisions, changes):
        rows.filter(pk__in=rows.exclude(undoes=None).values("undoes")).update(undone=True)
    decisions.update(author=Subquery(batches.filter(pk=OuterRef("batch")).values("username")))
    mended = decisions.filter(batch__kind="mark", previous__state=F("state")).order_by("pk")
    for pk, previous in list(mended.values_list("pk", "previous")):
        given = decisions.get(pk=previous)
        decisions.filter(pk=pk).update(source=given.source_id or given.pk, author=given.author)


class Migration(migrations.Migration):
    dependencies = [("annotations", "0006_undo_and_replies")]

    operations = [migrations.RunPython(fill_in, migrations.RunPython.noop)]
