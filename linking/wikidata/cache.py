"""Where Wikidata's answers are kept between requests. The application supplies the store."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol


class Cache(Protocol):
    """JSON values under keys, in named groups (shelves), shared by every process."""

    def get(self, shelf: str, keys: Iterable[str]) -> dict[str, Any]: ...

    def put(self, shelf: str, values: Mapping[str, Any], seconds: float | None = None) -> None:
        """Keep the values for so many seconds, or for good."""

    def drop(self, shelf: str, keys: Iterable[str]) -> None: ...

    def changing(self, shelf: str, key: str) -> AbstractContextManager[dict[str, Any]]:
        """A stored dict, which no other process changes until it has been written back."""
