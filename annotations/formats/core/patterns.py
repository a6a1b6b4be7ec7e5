"""Addresses with placeholders, such as https://example.org/letters/{name}."""

import re
from collections.abc import Collection
from urllib.parse import quote

from linking.errors import DelicateError

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


def check(pattern: str, names: Collection[str]) -> None:
    """An empty pattern is sound. Any other has at least one placeholder, and only known ones."""
    used = set(_PLACEHOLDER.findall(pattern))
    stray = re.search("[{}]", _PLACEHOLDER.sub("", pattern))
    if pattern and (stray or not used or not used <= set(names)):
        offered = ", ".join(f"{{{name}}}" for name in names)
        raise DelicateError(f"“{pattern[:100]}” needs a placeholder, and may have only: {offered}.")


def fill(pattern: str, **values: str) -> str:
    """The values are escaped. Only a path keeps its slashes."""
    return _PLACEHOLDER.sub(
        lambda match: quote(values.get(match[1], ""), safe="/" * (match[1] == "path")), pattern
    )
