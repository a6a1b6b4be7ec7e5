"""Asking the database's own engine which passages may hold a phrase."""

from typing import NamedTuple

from django.db import connection
from django.db.models import QuerySet

from annotations.models import Document, Project
from annotations.services.search.indexing import PASSAGE_BITS
from annotations.services.search.query import Phrase

_SQLITE = """
    SELECT p.id, p.version, p.words, p.bounds
    FROM annotations_fulltext f CROSS JOIN annotations_searchpassage p ON p.id = f.rowid
    WHERE annotations_fulltext MATCH %s AND f.rowid >= %s {} ORDER BY f.rowid LIMIT %s"""
_POSTGRES = """
    SELECT id, version, words, bounds FROM annotations_searchpassage
    WHERE project_id = %s AND lexemes @@ to_tsquery('simple', %s) AND id >= %s {}
    ORDER BY id LIMIT %s"""


class Passage(NamedTuple):
    id: int
    version: int
    words: str
    bounds: bytes


def passages(
    project: Project, phrase: Phrase, documents: QuerySet[Document] | None, first: int, limit: int
) -> list[Passage]:
    """In the order of reading, from the id `first` on. Some may turn out not to hold the phrase."""
    given: list[int | str]
    if connection.vendor == "postgresql":
        sql, owner, given = _POSTGRES, "document_id", [project.pk, _tsquery(phrase)]
    else:
        sql, owner, given = _SQLITE, f"f.rowid >> {PASSAGE_BITS}", [_match(project, phrase)]
    among, values = "", ()
    if documents is not None:
        chosen, values = documents.values("pk").query.sql_with_params()
        among = f"AND {owner} IN ({chosen})"
    with connection.cursor() as cursor:
        cursor.execute(sql.format(among), [*given, first, *values, limit])
        return list(map(Passage._make, cursor.fetchall()))


def _tsquery(phrase: Phrase) -> str:
    return " <-> ".join(
        "(" + " | ".join(word + ":*" * term.prefix for word in term.spellings) + ")"
        for term in phrase
    )


def _match(project: Project, phrase: Phrase) -> str:
    """FTS5 has no alternatives within a phrase, so those words need only share a passage."""
    terms = [[f'"{word}"' + "*" * term.prefix for word in term.spellings] for term in phrase]
    if all(len(spellings) == 1 for spellings in terms):
        wanted = " + ".join(spellings[0] for spellings in terms)
    else:
        wanted = " AND ".join(f"({' OR '.join(spellings)})" for spellings in terms)
    return f'project_id: "{project.pk}" AND words: ({wanted})'
