"""A stand-in for Wikidata's action API, after the source of MediaWiki and Wikibase.

Two things are guesses, because they depend on Wikidata's contents: the order of hits (exact names
first, then the best known), and who has the Wikipedia article of a name (its best-known bearer,
unless another is nearly as well known).
"""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from linking.kb.index import popularity
from linking.records import Entity, is_qid
from linking.text import fold
from tests.support.stand_in import Json, Reply, Request, StandIn

LANGUAGES = {"de", "en", "fr", "grc", "it", "la", "mul", "nl"}
WIKIPEDIAS = {f"{code}wiki" for code in LANGUAGES - {"grc", "mul"}}
NEARLY = 0.9

# Each type's class is made up, and lies two steps below a root, so that the walk has work to do.
CLASSES = {"PER": "Q900000001", "LOC": "Q900000002", "ORG": "Q900000003", "WORK": "Q900000004"}
PARENTS = {
    **{id: f"{id[:-2]}1{id[-1]}" for id in CLASSES.values()},
    "Q900000011": "Q215627",
    "Q900000012": "Q27096213",
    "Q900000013": "Q16334295",
    "Q900000014": "Q17537576",
}


def error(code: str, info: str = "", **more: Any) -> Json:
    return {"error": {"code": code, "info": info, **more}}


def statement(property: str, value: Any, rank: str = "normal") -> Json:
    if isinstance(value, dict):
        datavalue = {"value": value, "type": "time"}
    elif is_qid(value):
        item = {"entity-type": "item", "numeric-id": int(value[1:]), "id": value}
        datavalue = {"value": item, "type": "wikibase-entityid"}
    else:
        datavalue = {"value": value, "type": "string"}
    snak = {"snaktype": "value", "property": property, "datavalue": datavalue}
    return {"mainsnak": snak, "type": "statement", "rank": rank}


def _time(date: str) -> Json:
    parts = date.lstrip("-").split("-")
    written = "-".join([*parts, "00", "00"][:3])
    return {
        "time": f"{'-' if date[0] == '-' else '+'}{written}T00:00:00Z",
        "precision": 8 + len(parts),
    }


class WikidataServer(StandIn):
    def __init__(self, entities: Iterable[Entity], language: str = "it") -> None:
        super().__init__()
        self.language = language
        self.database_lag = self.query_service_lag = 0.0
        self.max_result_bytes = 12_582_912
        self.seconds_per_item = 0.0
        """A reply is built whole before its first byte is sent."""
        self.redirects: dict[str, str] = {}
        self.statements: dict[str, list[Json]] = defaultdict(list)
        """Further statements, by item."""
        self.entities = {e.id: e for e in sorted(entities, key=popularity, reverse=True)}
        self._ranked = list(self.entities)
        self._names: list[tuple[str, int]] = []
        self._words: dict[str, list[int]] = defaultdict(list)
        for rank, entity in enumerate(self.entities.values()):
            names = {fold(name) for name in (entity.label, *entity.aliases)}
            self._names += ((name, rank) for name in names)
            for word in set(" ".join(names).split()):
                self._words[word].append(rank)
        self._names.sort()

    @property
    def api(self) -> str:
        return f"{self.address}/w/api.php"

    def reply(self, request: Request) -> Reply:
        parameters = request.parameters
        if request.path != "/w/api.php":
            return Reply(b"<h1>Page not found</h1>", 404)
        if "(" not in request.headers.get("User-Agent", ""):
            return Reply(b"Set a user-agent with a contact, as the robot policy asks.", 403)
        # Only the greater lag is reported.
        lag, type = max(
            (self.database_lag, "db"), (self.query_service_lag, "wikibase-queryservice")
        )
        if "maxlag" in parameters and lag > (allowed := int(parameters["maxlag"])):
            headers = {"Retry-After": str(max(allowed, 5)), "X-Database-Lag": str(int(lag))}
            return Reply(error("maxlag", "Waiting.", lag=lag, type=type), headers=headers)
        items = len(parameters["ids"].split("|")) if "ids" in parameters else 0
        return Reply(self.answer(parameters), stall=items * self.seconds_per_item)

    def asked(self, action: str) -> list[dict[str, str]]:
        return [r.parameters for r in self.requests if r.parameters["action"] == action]

    def searched(self) -> list[str]:
        """The names in the searches of either kind, in order."""
        asked = (r.parameters.get("search") or r.parameters.get("srsearch") for r in self.requests)
        return [query.partition(" -haswbstatement:")[0] for query in asked if query]

    def answer(self, parameters: dict[str, str]) -> Json:
        actions = {
            "wbsearchentities": self._by_prefix,
            "query": self._by_words,
            "wbgetentities": self._records,
        }
        return actions[parameters["action"]](parameters)

    def _alive(self, ranks: Iterable[int]) -> list[str]:
        ids = (self._ranked[rank] for rank in dict.fromkeys(ranks))
        return [id for id in ids if id in self.entities and id not in self.redirects]

    def _beginning(self, prefix: str, exact: bool = False) -> list[int]:
        end = prefix + (" " if exact else "~")
        low, high = (bisect_left(self._names, (bound,)) for bound in (prefix, end))
        return [rank for _, rank in sorted((n != prefix, r) for n, r in self._names[low:high])]

    def _article(self, title: str) -> str | None:
        bearers = [self.entities[id] for id in self._alive(self._beginning(fold(title), True))][:2]
        if not bearers or bearers[0].label != title or bearers[0].sitelinks == 0:
            return None
        rival = popularity(bearers[1]) if bearers[1:] else 0
        return bearers[0].id if rival < NEARLY * popularity(bearers[0]) else None

    def _by_prefix(self, parameters: dict[str, str]) -> Json:
        if parameters["language"] not in LANGUAGES:
            value = parameters["language"]
            return error("badvalue", f'Unrecognized value for parameter "language": {value}.')
        found = self._alive(self._beginning(fold(parameters["search"])))
        hits = [
            {"id": id, "title": id, "label": label, "match": {"type": "label", "text": label}}
            for id in found[: min(int(parameters["limit"]), 50)]
            for label in [self.entities[id].label]
        ]
        return {"searchinfo": {"search": parameters["search"]}, "search": hits, "success": 1}

    def _by_words(self, parameters: dict[str, str]) -> Json:
        query = parameters["srsearch"]
        if len(query) > 300:
            return error("cirrussearch-query-too-long")
        if query.startswith("haswbstatement:"):
            wanted = set(query.partition(":")[2].split("|"))
            ids = [
                id
                for id, statements in self.statements.items()
                for snak in (statement["mainsnak"] for statement in statements)
                if f"{snak['property']}={snak['datavalue']['value']}" in wanted
            ]
        else:
            words = fold(query.partition(" -haswbstatement:")[0]).split() or [""]
            ranks = set.intersection(*(set(self._words.get(word, ())) for word in words))
            ids = self._alive([*self._beginning(" ".join(words), exact=True), *sorted(ranks)])
        shown = ids[int(parameters.get("sroffset", 0)) :][: min(int(parameters["srlimit"]), 50)]
        hits = [{"ns": 0, "title": id, "pageid": int(id[1:])} for id in shown]
        return {
            "batchcomplete": "",
            "query": {"searchinfo": {"totalhits": len(ids)}, "search": hits},
        }

    def _records(self, parameters: dict[str, str]) -> Json:
        values = parameters.get("ids", parameters.get("titles", "")).split("|")
        if len(values) > 50:
            return error("toomanyvalues", "Too many values supplied.")
        if "ids" not in parameters:
            return self._by_titles(values, parameters["sites"])
        if not all(is_qid(id) and int(id[1:]) < 2**31 for id in values):
            return error("no-such-entity", "Could not find such an entity.")
        reply: Json = {"entities": {}, "success": 1}
        room = self.max_result_bytes
        for id in values:
            if (size := len(json.dumps(record := self._record(id, parameters)))) <= room:
                reply["entities"][id], room = record, room - size
            else:
                reply["warnings"] = {"result": {"*": "This result was truncated."}}
        return reply

    def _by_titles(self, titles: list[str], site: str) -> Json:
        """With sitelinks alone. An unknown site is dropped, which leaves none."""
        if site not in WIKIPEDIAS:
            return error("param-missing", "Either provide ids, or sites and titles.")
        entities: Json = {}
        for number, title in enumerate(titles, 1):
            link = {"site": site, "title": title}
            if site == f"{self.language}wiki" and (id := self._article(title)):
                entities[id] = {"type": "item", "id": id, "sitelinks": {site: link}}
            else:
                entities[str(-number)] = link | {"missing": ""}
        return {"entities": entities, "success": 1}

    def _record(self, id: str, parameters: dict[str, str]) -> Json:
        target = self.redirects.get(id, id)
        head: Json = {"type": "item", "id": target}
        if target != id:
            head["redirects"] = {"from": id, "to": target}
        if target in PARENTS:
            return head | {"claims": {"P279": [statement("P279", PARENTS[target])]}}
        if target not in self.entities:
            return {"id": id, "missing": ""}
        entity, language = self.entities[target], self.language
        dates = (("P569", entity.date), ("P570", entity.end_date))
        claims = defaultdict(list)
        for claim in (
            *(statement("P31", CLASSES[type]) for type in entity.types),
            *(statement(property, _time(date)) for property, date in dates if date),
            *self.statements.get(target, ()),
        ):
            claims[claim["mainsnak"]["property"]].append(claim)
        parts: Json = {"claims": claims, "labels": {}, "descriptions": {}, "aliases": {}}
        if language in parameters.get("languages", language).split("|"):
            names = [{"language": language, "value": n} for n in (entity.label, *entity.aliases)]
            parts |= {"labels": {language: names[0]}, "aliases": {language: names[1:]}}
            if entity.description:
                description = {"language": language, "value": entity.description}
                parts["descriptions"] = {language: description}
        if entity.sitelinks is not None:
            sites = (f"x{number}wiki" for number in range(entity.sitelinks))
            parts["sitelinks"] = {site: {"site": site, "title": entity.label} for site in sites}
        return head | {
            name: parts[name] for name in parameters["props"].split("|") if name in parts
        }
