"""The systems that the paper compares, behind the interface of our own linker."""

from collections.abc import Callable, Sequence

from linking.records import Document, Suggestion

Suggestions = dict[tuple[str, int], Suggestion]
"""By a document's id and a mention's position in it."""
System = Callable[[Sequence[Document]], Suggestions]
