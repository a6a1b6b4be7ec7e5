"""The linker to beat."""

from collections.abc import Sequence

from linking.candidates.memory import Memory
from linking.candidates.names import name_of
from linking.records import NIL, Candidate, Document, Entity, Suggestion
from linking.systems import Suggestions


def most_frequent(memory: Memory, documents: Sequence[Document]) -> Suggestions:
    """Repeat the answer that the project gave this name and type most often; NIL for a new name."""
    suggestions = {}
    for document in documents:
        for index, mention in enumerate(document.mentions):
            condition = "name", name_of(document.surface(mention))
            counts = memory.counts((*condition, mention.type), document.id)
            counts = counts or memory.counts(condition, document.id)
            total = sum(counts.values())
            nil = counts.pop(NIL, 0) / total if total else 1.0
            candidates = tuple(
                Candidate(
                    memory.register.entries.get(id)
                    or Entity(id, memory.surfaces[id], listed=False),
                    n / total,
                )
                for id, n in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
            )
            suggestions[document.id, index] = Suggestion(candidates, nil, nil)
    return suggestions
