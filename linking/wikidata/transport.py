"""Sending one request to Wikidata's action API, and telling outages from refusals."""

import math
import re
import time
from collections.abc import Callable, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, TypeVar

import httpx
import orjson

from linking import http
from linking.errors import DelicateError
from linking.wikidata.limiter import RateLimiter, RetryLater

STALL_SECONDS = 10.0
"""A server that sends nothing for this long has stalled."""
REPLY_SECONDS = 45.0
LONGEST_PAUSE = 24 * 3600.0
MAX_LAG = 5
QUERY_SERVICE_SECONDS = 300
"""How long the query service's lag is allowed for, before it is measured again."""

_FINAL_ERRORS = re.compile(r"badvalue|unknown_.*|param.*|toomanyvalues|.*too-long|no-such-entity")
_MOVED = (301, 308)
_PASSING = (408, 425, 429)

T = TypeVar("T")


class RequestRefused(DelicateError):
    """Wikidata will never accept this request, so waiting is no use."""

    def __init__(self, code: str, info: str) -> None:
        super().__init__(f"Wikidata refused the request: {info}")
        self.code = code


class TooSlow(Exception):
    """A request that can be divided was not answered in time."""


class Transport:
    """`batch` marks background work, which pauses while Wikidata's database lags.

    Past `deadline`, on the monotonic clock, every request but the first raises RetryLater.
    """

    def __init__(self, api: str, contact: str, limiter: RateLimiter, *, batch: bool = True) -> None:
        if not contact:
            raise DelicateError("Nothing is sent to Wikidata until a contact address is given.")
        self.deadline = float("inf")
        self.limiter = limiter
        self.seconds = 0.0
        """How long the last reply took."""
        self._api, self._batch = api, batch
        self._answered = 0
        self._http = http.open_client(STALL_SECONDS, {"User-Agent": http.user_agent(contact)})

    def close(self) -> None:
        self._http.close()

    def ask(
        self, read: Callable[[Any], T], parameters: Mapping[str, str | int], divisible: bool = False
    ) -> T:
        """What `read` makes of the reply. A failed request raises; it never looks like no hits."""
        if self._answered and time.monotonic() > self.deadline:
            raise RetryLater(0)
        response, body = self._send(parameters, divisible)
        if response.status_code != 200:
            raise self._status_error(response, body)
        try:
            reply = orjson.loads(body)
            if "error" in reply:
                raise self._api_error(reply["error"], _retry_after(response.headers))
            answer = read(reply)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self.limiter.failed("The reply was not one of Wikidata's.", None) from error
        self._answered += 1
        self.limiter.clear()
        return answer

    def _send(
        self, parameters: Mapping[str, str | int], divisible: bool
    ) -> tuple[httpx.Response, bytes]:
        parameters = {**parameters, "format": "json"}
        try:
            with self.limiter.turn(batch=self._batch) as turn:
                started = time.time()
                if self._batch:
                    allowed = turn.state.query_service_until > started
                    parameters["maxlag"] = MAX_LAG + allowed * math.ceil(
                        turn.state.query_service_lag
                    )
                with self._http.stream("GET", self._api, params=parameters) as response:
                    turn.served_at = time.time()
                    body = http.read_body(response, REPLY_SECONDS)
                self.seconds = time.time() - started
                return response, body
        except httpx.ReadTimeout as error:
            if divisible:
                raise TooSlow from error
            trouble = "Wikidata did not answer in time."
            raise self.limiter.failed(trouble, None, batches_only=self._batch) from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._connection_error(error) from error

    def _connection_error(self, error: Exception) -> Exception:
        if http.is_untrusted(error):
            return self._refusal(f"This system does not trust Wikidata's certificate ({error}).")
        if isinstance(error, httpx.ProxyError) and str(error).startswith("4"):
            return self._refusal(f"The proxy refused to connect to Wikidata ({error}).")
        if isinstance(error, httpx.UnsupportedProtocol | httpx.InvalidURL):
            return self._refusal(f"DELICATE_WIKIDATA_API is not a web address ({error}).")
        return self.limiter.failed(f"Wikidata cannot be reached ({error}).", None)

    def _status_error(self, response: httpx.Response, body: bytes) -> Exception:
        status, pause = response.status_code, _retry_after(response.headers)
        if status == 429:
            return self.limiter.failed("Wikidata has asked for fewer requests.", pause)
        final = status in _MOVED or (response.is_client_error and status not in _PASSING)
        if final and pause is None:
            hint = " Check DELICATE_WIKIDATA_API." if status in (*_MOVED, 404) else ""
            return self._refusal(f"Wikidata answered {http.describe(response, body)}.{hint}")
        return self.limiter.failed(f"Wikidata answered {status} {response.reason_phrase}.", pause)

    def _api_error(self, error: Mapping[str, Any], pause: float | None) -> Exception:
        code = error["code"]
        if _FINAL_ERRORS.fullmatch(code):
            return RequestRefused(code, error.get("info", ""))
        if code != "maxlag":
            return self.limiter.failed(f"Wikidata reports a fault ({code}).", pause)
        if error.get("type") != "wikibase-queryservice":
            return self.limiter.failed("Wikidata's servers are lagging.", pause, batches_only=True)
        # Only the greater of the two lags is reported. We never use the query service, so allow
        # for its lag: a database that lags more than that still stops us.
        with self.limiter.changing() as state:
            state.query_service_lag = float(error["lag"])
            state.query_service_until = time.time() + QUERY_SERVICE_SECONDS
        return RetryLater(0)

    def _refusal(self, cause: str) -> DelicateError:
        self.limiter.refused(cause)
        return DelicateError(cause)


def _retry_after(headers: httpx.Headers) -> float | None:
    """The header holds seconds or a date."""
    value = headers.get("Retry-After", "").strip()
    if value.isascii() and value.isdigit():
        return min(float(value), LONGEST_PAUSE)
    date = parsedate_tz(value)
    return min(max(mktime_tz(date) - time.time(), 0), LONGEST_PAUSE) if date else None
