"""Which rows of the database belong to a project."""

from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import TopologicalSorter
from typing import Any

from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import ForeignKey, Model, QuerySet

from annotations.models import Project

Table = type[Model]


def _owners(table: Table) -> Iterator["ForeignKey[Any]"]:
    """The keys that a row cannot do without, its project's first."""
    keys = [f for f in table._meta.concrete_fields if isinstance(f, ForeignKey)]
    yield from (key for key in keys if key.related_model is Project)
    yield from (key for key in keys if not key.null and key.related_model is not User)


def _path_to_project(table: Table) -> str | None:
    if table is Project:
        return "pk"
    for key in _owners(table):
        if path := _path_to_project(key.related_model):
            return f"{key.name}__{path}"
    return None


def tables() -> list[Table]:
    """Every table that holds rows of projects, each after those that it cannot do without."""
    ours = apps.get_app_config("annotations").get_models(include_auto_created=True)
    needs = {t: [key.related_model for key in _owners(t)] for t in ours if _path_to_project(t)}
    return list(TopologicalSorter(needs).static_order())


def rows(table: Table, project: Project) -> QuerySet[Any]:
    return table._base_manager.filter(**{str(_path_to_project(table)): project.pk}).order_by("pk")


@contextmanager
def snapshot() -> Iterator[None]:
    """Read one consistent state while others go on writing. Atomic blocks would lock SQLite."""
    if connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        postgres = connection.vendor == "postgresql"
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ" if postgres else "BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def delete(project: Project) -> None:
    """A statement for each table: Django's own cascade would load every row first."""
    with project.locked():
        files = [version.path for version in project.model_versions.exclude(file="")]
        for table in reversed(tables()):
            rows(table, project).order_by()._raw_delete(connection.alias)
    for file in files:
        file.unlink(missing_ok=True)
