"""A stand-in for Wikidata's action API on loopback, answering in the shapes of recorded replies.

Its searches follow the documentation (prefixes; all words; known items first), but Wikidata's own
ranking is not public in full, so the order of hits is a guess.
"""

import json
import threading
import time
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from linking.kb.index import popularity
from linking.records import Entity, is_qid
from linking.text import fold

Json = dict[str, Any]

# Each type's class is made up, and lies two steps below a root, so that the walk has work to do.
CLASSES = {"PER": "Q900000001", "LOC": "Q900000002", "ORG": "Q900000003", "WORK": "Q900000004"}
PARENTS = {
    **{id: f"{id[:-2]}1{id[-1]}" for id in CLASSES.values()},
    "Q900000011": "Q215627",
    "Q900000012": "Q27096213",
    "Q900000013": "Q16334295",
    "Q900000014": "Q17537576",
}


@dataclass
class Reply:
    body: Json | bytes = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    stall: float = 0


@dataclass(frozen=True)
class Request:
    parameters: dict[str, str]
    user_agent: str
    time: float


def error(code: str, info: str = "") -> Json:
    return {"error": {"code": code, "info": info}}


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


class WikidataServer:
    """Use it as a context manager. Its attributes may be changed while it runs."""

    def __init__(self, entities: Iterable[Entity], language: str = "it") -> None:
        self.language = language
        self.requests: list[Request] = []
        self.script: deque[Reply | None] = deque()
        """Replies to give before the true ones. None lets one request through."""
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

    def __enter__(self) -> Self:
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                parameters = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
                server.requests.append(Request(parameters, self.headers["User-Agent"], time.time()))
                scripted = server.script.popleft() if server.script else None
                reply = scripted or Reply(server.answer(parameters))
                if reply.stall:
                    time.sleep(reply.stall)
                    return
                self.send_response(reply.status)
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                body = reply.body
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            def log_message(self, *arguments: Any) -> None:
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.api = f"http://127.0.0.1:{self._http.server_port}/w/api.php"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.shutdown()
        self._http.server_close()

    def asked(self, action: str) -> list[dict[str, str]]:
        return [r.parameters for r in self.requests if r.parameters["action"] == action]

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

    def _by_prefix(self, parameters: dict[str, str]) -> Json:
        prefix = fold(parameters["search"])
        low, high = (bisect_left(self._names, (bound,)) for bound in (prefix, prefix + "~"))
        order = sorted((name != prefix, rank) for name, rank in self._names[low:high])
        hits = [
            {"id": id, "title": id, "label": label, "match": {"type": "label", "text": label}}
            for id in self._alive(rank for _, rank in order)[: min(int(parameters["limit"]), 50)]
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
            ids = self._alive(sorted(ranks))
        shown = ids[int(parameters.get("sroffset", 0)) :][: min(int(parameters["srlimit"]), 50)]
        hits = [{"ns": 0, "title": id, "pageid": int(id[1:])} for id in shown]
        return {
            "batchcomplete": "",
            "query": {"searchinfo": {"totalhits": len(ids)}, "search": hits},
        }

    def _records(self, parameters: dict[str, str]) -> Json:
        ids = parameters["ids"].split("|")
        if len(ids) > 50:
            return error("toomanyvalues", 'Too many values supplied for parameter "ids".')
        if not all(is_qid(id) and int(id[1:]) < 2**31 for id in ids):
            return error("no-such-entity", "Could not find such an entity.")
        return {"entities": {id: self._record(id, parameters) for id in ids}, "success": 1}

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
