"""A client of the Reconciliation API, versions 0.1 and 0.2."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx
import msgspec
from msgspec import Struct

from linking import http
from linking.errors import DelicateError

TIMEOUT_SECONDS = 6.0
MAX_REPLY_BYTES = 2 * 2**20
HITS = 10
TYPES_EXPLORED = 8

# What a property tells of an entity, by the words in its id or name.
ROLES = {
    "date": r"date.?of.?(birth|establishment|publication|production|conference)|birth.?date"
    r"|founding.?date|inception|^born$",
    "end_date": r"date.?of.?(death|termination)|death.?date|dissolution.?date|dissolved|^died$",
    "description": r"^(description|definition|biographical|profession|occupation|geographicarea)",
}
# lobid proposes hundreds of properties, in German, so the ones that we need are named here.
GND_PROPERTIES = (
    *("dateOfBirth", "dateOfEstablishment", "dateOfPublication", "dateOfProduction"),
    *("dateOfConferenceOrEvent", "dateOfDeath", "dateOfTermination"),
    *("professionOrOccupation", "biographicalOrHistoricalInformation", "definition"),
    "geographicAreaCode",
)

T = TypeVar("T")


class Named(Struct):
    """A type or a property."""

    id: str
    name: str = ""


class View(Struct):
    url: str = ""


class Endpoint(Struct):
    service_url: str = ""
    service_path: str = ""


class Extend(Struct):
    propose_properties: Endpoint | None = None


class Manifest(Struct, rename="camel"):
    name: str
    identifier_space: str = ""
    default_types: list[Named] = []
    view: View | None = None
    extend: Extend | None = None
    roles: dict[str, str] = {}
    """Ours: the properties to ask for, each with the field of an entry that it fills."""


class Candidate(Struct):
    id: str | int
    name: str = ""
    description: str | None = None
    type: list[Named | str] | None = None


class _Results(Struct):
    result: list[Candidate]


class _Proposal(Struct):
    properties: list[Named]


class _Extension(Struct):
    rows: dict[str, dict[str, list[dict[str, Any]]]]


class Service:
    """Use it as a context manager. Any failure is a DelicateError that names the service."""

    def __init__(self, address: str, name: str = "") -> None:
        self.address, self._name = address, name or "The service"
        # lobid sends its documentation to a client that accepts anything.
        headers = {"User-Agent": http.user_agent(), "Accept": "application/json"}
        self._http = http.open_client(TIMEOUT_SECONDS, headers)

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def manifest(self) -> Manifest:
        """`address` becomes the one that redirects lead to: a form would not survive them."""
        manifest, self.address = self._ask(Manifest, self.address)
        manifest.roles = _roles(self._properties(manifest)) if manifest.extend else {}
        return manifest

    def _properties(self, manifest: Manifest) -> list[Named]:
        if re.search(r"(d-nb\.info|lobid\.org)/gnd", manifest.identifier_space):
            return list(map(Named, GND_PROPERTIES))
        proposals = manifest.extend and manifest.extend.propose_properties
        address = f"{proposals.service_url}{proposals.service_path}" if proposals else ""
        found: list[Named] = []
        # The operator has agreed to this host, and to no other that it may name.
        with suppress(DelicateError, ValueError):
            if urlsplit(address).netloc == urlsplit(self.address).netloc:
                for type in manifest.default_types[:TYPES_EXPLORED]:
                    found += self._ask(_Proposal, address, params={"type": type.id})[0].properties
        return found

    def search(self, name: str, type: str = "") -> list[Candidate]:
        """Candidates of the service's own `type` first. The mention's type may be wrong."""
        queries = {"any": {"query": name, "limit": HITS}}
        if type:
            queries = {"typed": queries["any"] | {"type": type}} | queries
        reply = self._post(dict[str, _Results], "queries", queries)
        if queries.keys() - reply.keys():
            raise DelicateError(f"{self._name} left the query unanswered.")
        found = {str(hit.id): hit for key in queries for hit in reply[key].result}
        return list(found.values())[:HITS]

    def details(
        self, ids: Sequence[str], properties: Iterable[str]
    ) -> dict[str, dict[str, list[str]]]:
        """By data extension: each entity's values of the properties, as text."""
        query = {"ids": ids, "properties": [{"id": id} for id in properties]}
        rows = self._post(_Extension, "extend", query).rows
        return {
            id: {name: list(filter(None, map(_text, values))) for name, values in row.items()}
            for id, row in rows.items()
        }

    def _post(self, shape: type[T], field: str, value: object) -> T:
        return self._ask(shape, self.address, data={field: msgspec.json.encode(value).decode()})[0]

    def _ask(self, shape: type[T], address: str, **request: Any) -> tuple[T, str]:
        method = "POST" if "data" in request else "GET"
        try:
            with self._http.stream(
                method, address, follow_redirects=method == "GET", **request
            ) as response:
                body = http.read_body(response, TIMEOUT_SECONDS, MAX_REPLY_BYTES)
        except httpx.TimeoutException as error:
            raise DelicateError(f"{self._name} did not answer in time.") from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise DelicateError(f"{self._name} cannot be reached ({error}).") from error
        if not response.is_success:
            raise DelicateError(f"{self._name} answered {http.describe(response, body)}.")
        body = body.replace(rb"\u0000", rb"\u0020")  # PostgreSQL stores no NUL.
        try:
            return msgspec.json.decode(body, type=shape), str(response.url)
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            raise DelicateError(
                f"{self._name} did not answer as a reconciliation service does ({error})."
            ) from error


def _roles(properties: Iterable[Named]) -> dict[str, str]:
    return {
        property.id: role
        for property in properties
        for role, words in ROLES.items()
        if any(re.search(words, text, re.IGNORECASE) for text in (property.id, property.name))
    }


def _text(value: dict[str, Any]) -> str:
    """A cell is a string, a date, a number or an entity. lobid also sends empty ones."""
    return str(next((value[key] for key in ("str", "date", "int", "name") if value.get(key)), ""))
