"""Finding every page from the URL configuration, and where its links and filters lead."""

import html
import re
from collections import Counter
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import Resolver404, get_resolver, resolve, reverse

from annotations.services.database import project_tables

MARKER = 987_654_321
# Values for the parts of an address that are no row's id. Any other part gets "x".
WORDS = {"number": 1, "kind": "ranker"}
LINKS = re.compile(r'(?:href|hx-get)="([/?][^"#]*)"')
FILTERS = re.compile(r'<form(?![^>]*method="post").*?</form>', re.DOTALL)
TEXT_BOXES = re.compile(r'<input(?![^>]*type="(?!search|text))[^>]*name="(\w+)"')


def routes():
    """Each named route, with the names of its parts."""
    for name, forms in get_resolver().reverse_dict.lists():
        # The API's schema is slow to make, and holds nothing of a project.
        if isinstance(name, str) and name != "schema":
            yield from ((name, parts) for possibilities, *_ in forms for _, parts in possibilities)


def _table_asked_for(client, address):
    """The table in which the page looks for the marker as an id."""
    with CaptureQueriesContext(connection) as queries:
        status = client.get(address).status_code
    sql = " ".join(query["sql"] for query in queries)
    asked = re.search(rf'"(\w+)"\."(\w+)" (?:= |IN \(){MARKER}', sql)
    assert asked or status != 404, f"What row does {address} name?"
    for table in apps.get_models():
        for field in table._meta.concrete_fields:
            if asked and (table._meta.db_table, field.column) == asked.groups():
                return field.related_model or table
    return None


def addresses(client, project):
    """Every route, once for each row that it can name. The client must be a lead's."""
    found = []
    for name, parts in routes():
        given = {part: (WORDS | {"slug": project.slug}).get(part, "x") for part in parts}
        if "pk" not in parts:
            found.append(reverse(name, kwargs=given))
            continue
        table = _table_asked_for(client, reverse(name, kwargs=given | {"pk": MARKER}))
        if table in project_tables.tables():
            pks = project_tables.rows(table, project).values_list("pk", flat=True)
            found += [reverse(name, kwargs=given | {"pk": pk}) for pk in pks]
    return found


def crawl(client, start, alike=1):
    """Yield each address with its response. Of links that differ only in numbers, `alike` count."""
    waiting, seen, shapes = list(start), set(start), Counter()
    for address in waiting:
        response = client.get(address)
        yield address, response
        if response.streaming or "html" not in response.get("Content-Type", ""):
            continue
        for link in [*LINKS.findall(response.text), *_searches(address, response.text)]:
            link = urljoin(address, html.unescape(link))
            if link not in seen and (shape := _shape(link)) and shapes[shape] < alike:
                shapes[shape] += 1
                seen.add(link)
                waiting.append(link)


def _searches(address, page):
    """The page's filters, with a name typed into each text box in turn."""
    path, _, query = address.partition("?")
    for form in FILTERS.findall(page):
        for name in TEXT_BOXES.findall(form):
            yield f"{path}?{urlencode(dict(parse_qsl(query)) | {name: 'Amendola'})}"


def _shape(link):
    parts = urlsplit(link)
    try:
        name = resolve(parts.path).url_name
    except Resolver404:
        return None
    query = parse_qsl(parts.query)
    return name, frozenset((key, value if value.isalpha() else "") for key, value in query)
