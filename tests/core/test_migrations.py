import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from annotations.management.base import migrate
from annotations.models import State
from annotations.services.review import decisions, groups


@pytest.mark.django_db(transaction=True)
def test_a_database_of_the_first_format_opens_whole(samples, editor):
    seen = dict(samples.mentions.filter(surface="Roma").values_list("pk", "revision"))
    decisions.decide(editor, samples, seen, decisions.Answer(State.LINKED, "Q220"))

    first = MigrationLoader(None).project_state(("annotations", "0001_initial"))
    columns = first.models["annotations", "mention"].fields

    def held():
        listed = [(g.key, g.size, round(g.probability, 6)) for g in groups.groups(samples)]
        return list(samples.mentions.order_by("pk").values(*columns)), listed

    before, applied = held(), set(MigrationRecorder(connection).applied_migrations())
    call_command("migrate", "annotations", "0001", verbosity=0)
    assert set(MigrationRecorder(connection).applied_migrations()) < applied
    migrate()
    assert set(MigrationRecorder(connection).applied_migrations()) == applied
    assert held() == before
