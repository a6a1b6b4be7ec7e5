"""Lead paragraphs, redirects and link texts from a Wikipedia pages-articles dump."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection

import mwparserfromhell
from lxml import etree

from linking.errors import DelicateError
from linking.progress import Progress, silent
from linking.records import Entity
from linking.streams import batches, head, truncated
from linking.tables import Warn, ignore
from linking.wikidata.items import bare_title
from linking.wikidata.scratch import Scratch, open_scratch

LEAD_CHARACTERS = 500
LEAD_MARKUP = 20_000
LINK_TEXTS = 30

_SCHEMA = """
CREATE TABLE leads (title TEXT PRIMARY KEY, lead TEXT);
CREATE TABLE redirects (target TEXT, title TEXT, PRIMARY KEY (target, title)) WITHOUT ROWID;
CREATE TABLE links (title TEXT, text TEXT, count INTEGER, PRIMARY KEY (title, text)) WITHOUT ROWID
"""

_SITE = re.compile(rb"<base>https?://([\w-]+)\.wikipedia\.org")
_LINK = re.compile(r"\[\[([^][|#{}<>\n]{1,255})(?:\|([^][|{}<>\n]{1,100}))?\]\]([a-z]{0,20})")
_REDIRECT_TO_SECTION = re.compile(r"[^[]*\[\[[^]#]*#")
_OTHER_NAMESPACE = re.compile(r":?[^:]+:\S")
_EMPHASIS = re.compile(r"''+")
_EMPTY_BRACKETS = re.compile(r" \(\W*\)")
# Italian Wikipedia writes the first sentence of every biography through the template "Bio".
_BIOGRAPHY = ("Nome", "Cognome", "PostCognome", "Attività", "Nazionalità", "PostNazionalità")


class Articles:
    def __init__(self, tables: Connection) -> None:
        self._tables = tables

    def enrich(self, entity: Entity, title: str) -> Entity:
        """The entity with what Wikipedia has under its article's title."""
        if not title:
            return entity
        query = self._tables.execute
        lead = query("SELECT lead FROM leads WHERE title = ?", [title]).fetchone()
        others = [r[0] for r in query("SELECT title FROM redirects WHERE target = ?", [title])]
        texts: Counter[str] = Counter()
        for page in [title, *others]:
            texts.update(dict(query("SELECT text, count FROM links WHERE title = ?", [page])))
        names = dict.fromkeys([entity.label, *entity.aliases, *map(bare_title, others)])
        return replace(
            entity,
            aliases=tuple(names)[1:],
            link_texts=tuple(texts.most_common(LINK_TEXTS)),
            lead=lead[0] if lead else "",
        )


def check_site(path: Path, site: str) -> None:
    """Titles from one Wikipedia would attach the wrong articles to those of another."""
    found = _SITE.search(head(path, 10_000))
    if not found:
        raise DelicateError(f"{path} is not a Wikipedia XML dump.")
    if (own := f"{found[1].decode().replace('-', '_')}wiki") != site:
        raise DelicateError(f"{path} is a dump of {own}, but the items are matched with {site}.")


@contextmanager
def read_articles(
    path: Path, work: Path, warn: Warn = ignore, progress: Progress = silent
) -> Iterator[Articles]:
    """What has been read stays in the folder `work`, and a second call goes on from there."""
    with open_scratch(work, path, "wikipedia", _SCHEMA) as scratch:
        if not scratch.finished:
            _scan(path, scratch, warn, progress)
        yield Articles(scratch.tables)


def _scan(path: Path, scratch: Scratch, warn: Warn, progress: Progress) -> None:
    # Cut at the closing tag, which cannot occur in escaped text: a parser could not resume.
    for batch in batches(path, b"</page>", scratch.offset, progress):
        if batch.last and not batch.records[-1].endswith(b"</mediawiki>"):
            raise truncated(path, "it ends without the closing </mediawiki>")
        links: Counter[tuple[str, str]] = Counter()
        for number, record in enumerate([] if batch.last else batch.records, scratch.records + 1):
            try:
                page = etree.fromstring(b"<page>" + record.partition(b"<page>")[2] + b"</page>")
            except etree.XMLSyntaxError as error:
                warn(f"{path}, page {number}: {error.msg}. Skipped.")
            else:
                links.update(_store(page, scratch.tables))
        scratch.tables.executemany(
            "INSERT INTO links VALUES (?, ?, ?3) ON CONFLICT DO UPDATE SET count = count + ?3",
            [(*link, count) for link, count in sorted(links.items())],
        )
        scratch.advance(batch)


def _store(page: etree._Element, tables: Connection) -> list[tuple[str, str]]:
    """Keep an article's lead or a redirect's target, and return the article's links."""
    title, text = page.findtext("title", ""), page.findtext("revision/text", "")
    if page.findtext("ns") != "0":
        return []
    if (redirect := page.find("redirect")) is not None:
        if not _REDIRECT_TO_SECTION.match(text):
            row = (redirect.get("title", ""), title)
            tables.execute("INSERT OR IGNORE INTO redirects VALUES (?, ?)", row)
        return []
    tables.execute("INSERT OR REPLACE INTO leads VALUES (?, ?)", (title, lead_of(text)))
    return [
        (_title(target), " ".join(_EMPHASIS.sub("", (shown or target) + trail).split()))
        for target, shown, trail in _LINK.findall(text)
        if not _OTHER_NAMESPACE.match(target)
    ]


def _title(target: str) -> str:
    title = " ".join(target.replace("_", " ").split())
    return title[:1].upper() + title[1:]


def lead_of(markup: str) -> str:
    """The plain text before an article's first heading, cut at a word."""
    lead = mwparserfromhell.parse(markup[:LEAD_MARKUP].partition("\n==")[0], skip_style_tags=True)
    text = " ".join(_EMPHASIS.sub(_apostrophe, _plain(lead)).split())
    text = _EMPTY_BRACKETS.sub("", text).replace(" ,", ",")
    return text if len(text) <= LEAD_CHARACTERS else text[:LEAD_CHARACTERS].rpartition(" ")[0]


def _apostrophe(quotes: re.Match[str]) -> str:
    """Four in a row are an apostrophe and the start of bold type."""
    return "'" if len(quotes[0]) in (4, 6) else ""


def _plain(code: mwparserfromhell.wikicode.Wikicode) -> str:
    nodes, parts = mwparserfromhell.nodes, []
    for node in code.nodes:
        if isinstance(node, nodes.Template) and node.name.matches("Bio"):
            fields = [_plain(node.get(name).value) for name in _BIOGRAPHY if node.has(name)]
            parts.append(" ".join(fields).strip() + ". ")
        elif isinstance(node, nodes.Wikilink) and _OTHER_NAMESPACE.match(str(node.title)):
            continue
        elif not isinstance(node, nodes.Tag) or str(node.tag).lower() not in ("ref", "table"):
            parts.append(str(node.__strip__(normalize=True) or ""))
    return "".join(parts)
