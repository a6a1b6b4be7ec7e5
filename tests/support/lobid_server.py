"""A stand-in for lobid's GND reconciliation service, after its source (hbz/lobid-gnd).

As there, a candidate has neither dates nor a description, which come by data extension, and the
service's address gives a web page unless JSON is asked for. The records are made up for the tests.
"""

import json
import re

from tests.support.stand_in import Json, Reply, Request, StandIn

PREFIX = "https://d-nb.info/gnd/"
TYPES = {
    "DifferentiatedPerson": "Individualisierte Person",
    "PlaceOrGeographicName": "Geografikum",
    "CorporateBody": "Körperschaft",
    "Work": "Werk",
    "SubjectHeading": "Schlagwort",
}
RECORDS = {
    "4000001-1": {
        "preferredName": "Haus Kunth",
        "type": ["CorporateBody"],
        "dateOfEstablishment": ["1901"],
    },
    "100000001": {
        "preferredName": "Kunth, Karl Sigismund",
        "type": ["Person", "DifferentiatedPerson"],
        "dateOfBirth": ["1788-06-18"],
        "dateOfDeath": ["1850-03-22"],
        "professionOrOccupation": [{"id": f"{PREFIX}4000002-2", "label": "Botaniker"}],
        "biographicalOrHistoricalInformation": ["Professor in Berlin"],
    },
    "10000002X": {
        "preferredName": "Kunth, Gottlob <der Ältere>",
        "type": ["Person", "DifferentiatedPerson"],
        "dateOfBirth": ["17XX"],
        "dateOfDeath": ["1829-XX-XX"],
    },
}


class LobidServer(StandIn):
    @property
    def service(self) -> str:
        return f"{self.address}/gnd/reconcile/"

    def reply(self, request: Request) -> Reply:
        if request.path == "/gnd/reconcile":
            return Reply(status=301, headers={"Location": "/gnd/reconcile/"})
        if request.path != "/gnd/reconcile/":
            return Reply(b"<h1>Nicht gefunden</h1>", 404)
        if queries := request.parameters.get("queries"):
            return Reply({key: self._query(query) for key, query in json.loads(queries).items()})
        if extend := request.parameters.get("extend"):
            return Reply(self._extend(json.loads(extend)))
        if "json" not in request.headers.get("Accept", ""):
            return Reply(b"<html>GND Reconciliation</html>")
        return Reply(
            {
                "name": "GND reconciliation for OpenRefine",
                "identifierSpace": PREFIX,
                "schemaSpace": "https://d-nb.info/standards/elementset/gnd#",
                "defaultTypes": [{"id": id, "name": name} for id, name in TYPES.items()],
                "view": {"url": self.address + "/gnd/{{id}}"},
                "extend": {
                    "propose_properties": {
                        "service_url": self.address,
                        "service_path": "/gnd/reconcile/properties",
                    }
                },
            }
        )

    def _query(self, query: Json) -> Json:
        words = set(re.findall(r"\w+", query["query"].lower()))
        result = [
            {
                "id": id,
                "name": record["preferredName"],
                "score": 30.5,
                "match": False,
                "type": [{"id": t, "name": TYPES[t]} for t in record["type"] if t in TYPES],
            }
            for id, record in RECORDS.items()
            if words <= set(re.findall(r"\w+", f"{record['preferredName']} {id}".lower()))
            and query.get("type") in (None, *record["type"])
        ]
        return {"result": result[: query.get("limit")]}

    def _extend(self, query: Json) -> Json:
        def cell(value: str | Json) -> Json:
            if isinstance(value, str):
                return {"str": value}
            return {"id": value["id"].removeprefix(PREFIX), "name": value["label"]}

        names = [property["id"] for property in query["properties"]]
        rows = {
            id: {name: list(map(cell, RECORDS[id].get(name, ()))) or [{}] for name in names}
            for id in query["ids"]
        }
        return {"meta": [{"id": name, "name": name} for name in names], "rows": rows}
