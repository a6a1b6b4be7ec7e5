"""The columns of each pass.

To add a feature, declare it in a block and set it by keyword in that block's `of`. Its column, its
margin and its share in the reasons all follow from the declaration. The paper's nine are `distance`
with its four statistics, `levenshtein`, `jaccard`, `type_match` and `time_delta`.
"""

from collections.abc import Sequence
from itertools import chain
from typing import get_type_hints

import numpy as np
from msgspec.structs import astuple

from linking.candidates.generation import Span
from linking.features import context, decisions, entity, mention, register
from linking.features.block import LOWERS, MARGIN, RAISES, Block, Evidence
from linking.features.choices import Choices


class Layout:
    def __init__(self, *blocks: type[Block]) -> None:
        self.blocks = blocks
        marks = {
            name: get_type_hints(block, include_extras=True)[name].__metadata__
            for block in blocks
            for name in block.__struct_fields__
        }
        self._compared = [at for at, name in enumerate(marks) if MARGIN in marks[name]]
        marks |= {f"{name}_margin": marks[name] for name in marks if MARGIN in marks[name]}
        self.names = tuple(marks)
        self.directions = [(RAISES in some) - (LOWERS in some) for some in marks.values()]
        self.columns = {
            evidence: [at for at, some in enumerate(marks.values()) if evidence in some]
            for evidence in Evidence
        }

    def describe(self, spans: Sequence[Span]) -> Choices:
        """A row for each option of each span."""
        sizes = np.array([len(span.options) + 2 for span in spans])
        parts = []
        for block in self.blocks:
            rows = map(astuple, chain.from_iterable(map(block.rows, spans)))
            values = np.fromiter(chain.from_iterable(rows), np.float32)
            parts.append(values.reshape(sizes.sum(), -1))
        plain = Choices(np.hstack(parts), sizes)
        margins = [plain.margins(plain.rows[:, column]) for column in self._compared]
        return Choices(np.column_stack([plain.rows, *margins]), sizes)


FIRST = Layout(
    mention.MentionFeatures,
    mention.MatchFeatures,
    entity.EntityFeatures,
    entity.CompatibilityFeatures,
    decisions.HistoryFeatures,
    register.RegisterFeatures,
    register.LetterFeatures,
)
SECOND = Layout(
    *FIRST.blocks,
    mention.SpellingFeatures,
    decisions.PrecedentFeatures,
    context.DocumentFeatures,
    context.CorpusFeatures,
    context.EncoderFeatures,
    register.RelationFeatures,
)
OPTION, SOURCE = SECOND.names.index("option"), SECOND.names.index("source")
