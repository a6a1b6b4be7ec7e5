"""Build the knowledge base from Wikidata dumps and from lists of items in JSON or CSV."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from linking.errors import DelicateError
from linking.kb.building import build
from linking.kb.lists import ReadDate, csv_records, entities_of, json_records
from linking.progress import Progress, silent
from linking.records import Entity
from linking.streams import BYTE_ORDER_MARK, head
from linking.tables import Warn, ignore
from linking.wikidata.dumps import read_dump
from linking.wikidata.items import wikipedia_of
from linking.wikidata.scratch import scratch_path
from linking.wikidata.wikipedia import check_site, read_articles

Kind = Literal["dump", "json", "csv"]

_JSON = re.compile(rb"\[?\s*\{")
_SPREAD_OVER_LINES = re.compile(rb"\[?\s*\{\s*\n")
_ARRAY_ON_ONE_LINE = re.compile(rb"\[[ \t]*\{(?![^\n]*\n\s*[]{])")
_WIKIBASE = re.compile(rb'"(?:labels|claims|lemmas)"\s*:\s*[\[{]')


@dataclass(frozen=True, slots=True)
class DumpOptions:
    language: str = "it"
    site: str = ""
    """The Wikipedia on which an item must have an article; by default, the language's."""
    all_items: bool = False
    articles: Path | None = None
    """A dump of that Wikipedia."""


def build_from_files(
    folder: Path,
    paths: Sequence[Path],
    options: DumpOptions,
    read_date: ReadDate,
    *,
    replace: bool = False,
    warn: Warn = ignore,
    progress: Progress = silent,
) -> None:
    """Publish a base with the entities of all the files or, if one fails, leave the old one."""
    kinds = {path: _kind(path) for path in paths}
    dumps = [path for path, kind in kinds.items() if kind == "dump"]
    site = options.site or wikipedia_of(options.language)
    if options.articles:
        check_site(options.articles, site)
        if not dumps:
            raise DelicateError(
                f"{options.articles} can only be read with a Wikidata dump, "
                "which says what each article is about."
            )

    def listed(path: Path) -> Iterator[Entity]:
        is_json = kinds[path] == "json"
        records = json_records(path, warn, progress) if is_json else csv_records(path, warn)
        entities = entities_of(records, read_date, warn)
        if not (first := next(entities, None)):
            raise DelicateError(f"{path} has no entity with a QID and a label.")
        yield first
        yield from entities

    def dumped(path: Path) -> Iterator[Entity]:
        only = None if options.all_items else site
        with ExitStack() as stack:
            articles = options.articles and stack.enter_context(
                read_articles(options.articles, folder, warn, progress)
            )
            for entity, title in read_dump(path, folder, options.language, only, warn, progress):
                yield articles.enrich(entity, title) if articles else entity

    entities = (e for path in kinds for e in (dumped(path) if path in dumps else listed(path)))
    names = [path.name for path in (*kinds, options.articles) if path]
    with closing(entities):
        language = options.language
        build(
            folder, entities, sources=names, language=language, replace=replace, progress=progress
        )
    for path in filter(None, (*dumps, options.articles)):
        scratch_path(folder, path).unlink(missing_ok=True)


def _kind(path: Path) -> Kind:
    """Tell the kind of file from its content, since downloads are often renamed."""
    start = head(path, 2**20).removeprefix(BYTE_ORDER_MARK).lstrip()
    if start.startswith(b"<"):
        raise DelicateError(f"{path} is XML or HTML. A Wikipedia dump goes after --wikipedia-dump.")
    if not _JSON.match(start):
        return "csv" if path.suffix.lower() not in (".json", ".jsonl", ".ndjson") else "json"
    if _SPREAD_OVER_LINES.match(start) or _ARRAY_ON_ONE_LINE.match(start):
        raise DelicateError(f"{path} does not have one JSON object on each line.")
    return "dump" if _WIKIBASE.search(start) else "json"
