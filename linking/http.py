"""Requests to other people's servers, with the system's certificates and proxy."""

import re
import ssl
import time
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version

import httpx
import truststore

from linking.errors import DelicateError

MAX_REPLY_BYTES = 64 * 2**20

_MARKUP = re.compile(r"<(head|style|script)\b.*?</\1>|<[^>]*>", re.DOTALL | re.IGNORECASE)


def user_agent(contact: str = "") -> str:
    try:
        release = version("delicate")
    except PackageNotFoundError:  # Run from a checkout.
        release = "0"
    return f"DELICATE/{release}{f' ({contact})' if contact else ''} httpx/{httpx.__version__}"


def open_client(timeout: float, headers: Mapping[str, str]) -> httpx.Client:
    """Universities often inspect TLS with a certificate that only the system's store holds."""
    certificates = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx.Client(headers=headers, timeout=timeout, verify=certificates)
    except (ImportError, ValueError, httpx.InvalidURL) as error:
        raise DelicateError(f"The system's proxy setting cannot be used: {error}") from error


def read_body(response: httpx.Response, seconds: float, limit: int = MAX_REPLY_BYTES) -> bytes:
    """httpx times each read alone, so a reply that trickles or never ends needs limits too."""
    give_up, body = time.monotonic() + seconds, bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if time.monotonic() > give_up:
            raise httpx.ReadTimeout("the reply is too slow")
        if len(body) > limit:
            raise httpx.ReadError(f"the reply is longer than {limit >> 20} MB")
    return bytes(body)


def is_untrusted(error: BaseException | None) -> bool:
    """Whether a connection failed on the server's certificate, which waiting will not mend."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def describe(response: httpx.Response, body: bytes) -> str:
    """A refusal's status, with where it points or the start of what it says."""
    status = f"{response.status_code} {response.reason_phrase}".strip()
    if response.has_redirect_location:
        return f"{status}, to {response.headers['Location'][:200]}"
    text = _MARKUP.sub(" ", body[:20_000].decode(errors="replace").replace("\0", ""))
    said = " ".join(text.split())[:200]
    return f"{status} (“{said}”)" if said else status
