"""From a Wikidata item to an entity. Dumps and live look-ups both come through here."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from linking.records import Entity, Office, is_qid
from linking.wikidata.classes import Classes
from linking.wikidata.statements import Item, best, earliest, item_ids, latest, not_deprecated, part

START_DATES = (
    *("P569", "P571", "P1619", "P1191", "P10135", "P577", "P575", "P1317"),
    *("P7124", "P10673", "P9448", "P6949", "P729", "P2031", "P585"),
)
"""The paper's appendix B."""
END_DATES = ("P570", "P576", "P582", "P3999")
"""Death, dissolution, end, closure."""
AUTHORS = ("P50", "P170", "P86", "P87")
"""Author, creator, composer, librettist."""
INSTANCE_OF, POSITION_HELD, START, END = "P31", "P39", "P580", "P582"
READ = (*START_DATES, *END_DATES, *AUTHORS, INSTANCE_OF, POSITION_HELD)

WIKI_PAGES = frozenset({"Q4167410", "Q22808320", "Q4167836", "Q11266439", "Q13406463", "Q14204246"})
"""Disambiguation pages, categories, templates, lists and project pages."""

_QUALIFIER = re.compile(r" \([^()]*\)$")


@cache
def languages_for(language: str) -> tuple[str, ...]:
    """The languages of labels to keep, best first. Old texts often use Latin or French names."""
    return tuple(
        dict.fromkeys([language, language.partition("-")[0], "mul", "en", "la", "fr", "de"])
    )


def wikipedia_of(language: str) -> str:
    """The site's name in sitelinks."""
    code = language.partition("-")[0]
    return f"{'no' if code == 'nb' else code}wiki"


def bare_title(title: str) -> str:
    """Without the qualifier: "Mercurio (divinità)" gives "Mercurio"."""
    return _QUALIFIER.sub("", title)


def article_of(item: Item, site: str) -> str:
    return part(part(item, "sitelinks"), site).get("title", "")


def classes_of(item: Item) -> list[str]:
    return item_ids(best(item, [INSTANCE_OF]))


def is_wiki_page(item: Item) -> bool:
    """Whether the item stands for a page of Wikipedia's own, to which no name refers."""
    return not WIKI_PAGES.isdisjoint(classes_of(item))


def trimmed(item: Item, language: str, also: Iterable[str] = ()) -> Item:
    """Without the statements, references and sitelink titles that `parse_item` never reads."""
    if "missing" in item:
        return item
    claims, own = part(item, "claims"), wikipedia_of(language)
    kept = {
        property: [{k: v for k, v in claim.items() if k != "references"} for claim in found]
        for property in (*READ, *also)
        if (found := claims.get(property))
    }
    links = {site: link if site == own else None for site, link in part(item, "sitelinks").items()}
    return {**item, "claims": kept} | ({"sitelinks": links} if "sitelinks" in item else {})


def parse_item(item: Item, language: str, classes: Classes) -> Entity | None:
    """None for a missing item, a property, a lexeme, or an item without any name."""
    entity = parse_untyped(item, language)
    return entity and replace(entity, types=classes.types(classes_of(item)))


def parse_untyped(item: Item, language: str) -> Entity | None:
    """The entity without types, which a dump reader knows only after the last class."""
    if "missing" in item or not is_qid(item.get("id", "")):
        return None
    languages = languages_for(language)
    names = [name for name in dict.fromkeys(_names(item, languages)) if name]
    names = names or [label["value"] for label in part(item, "labels").values()][:1]
    if not names:
        return None
    return Entity(
        id=item["id"],
        label=names[0],
        aliases=tuple(names[1:]),
        description=next(_terms(item, "descriptions", languages), ""),
        date=earliest(best(item, START_DATES)),
        end_date=latest(best(item, END_DATES)),
        sitelinks=len(item["sitelinks"]) if "sitelinks" in item else None,
        authors=tuple(item_ids(best(item, AUTHORS))),
        offices=tuple(dict.fromkeys(_offices(item))),
    )


def _terms(item: Item, kind: str, languages: tuple[str, ...]) -> Iterator[str]:
    terms = part(item, kind)
    return (terms[language]["value"] for language in languages if language in terms)


def _names(item: Item, languages: tuple[str, ...]) -> Iterator[str]:
    own = languages[: languages.index("mul") + 1]
    yield from _terms(item, "labels", own)
    yield bare_title(article_of(item, wikipedia_of(languages[0])))
    yield from _terms(item, "labels", languages)
    aliases = part(item, "aliases")
    yield from (alias["value"] for language in (*own, "en") for alias in aliases.get(language, ()))


def _offices(item: Item) -> Iterator[Office]:
    """All offices, not only the preferred one: that is usually the present one."""
    for statement in not_deprecated(item, POSITION_HELD):
        dates = part(statement, "qualifiers")
        for id in item_ids([statement["mainsnak"]]):
            yield Office(id, earliest(dates.get(START, ())), latest(dates.get(END, ())))
