"""What each kind of evidence adds: small models are trained and tested without it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from linking.features.block import Evidence
from linking.features.choices import Choices
from linking.features.layout import SECOND
from linking.training.boosting import Parameters, grow
from linking.training.examples import Examples
from linking.training.validation import accuracy

SMALL = Parameters(trees=120, learning_rate=0.15, depth=6, leaf_size=30, penalty=10)
SHARE = 0.3
_CONTEXT = [at for at, name in enumerate(SECOND.names) if name.startswith("context_fit")]
_TOPICS = [at for at, name in enumerate(SECOND.names) if "_cosine" in name]
PARTS = {
    "Nothing": [],
    "The correspondents and the place": SECOND.columns[Evidence.CORRESPONDENTS],
    "Relations and notes": SECOND.columns[Evidence.RELATIONS],
    "Dates": SECOND.columns[Evidence.DATES],
    "The encoder's context and description": _CONTEXT,
    "All of the encoder": SECOND.columns[Evidence.ENCODER] + _CONTEXT + _TOPICS,
}


def table(corpora: Mapping[str, Examples], groups: Mapping[str, Sequence[str]]) -> str:
    """Accuracy on the first fold, as the mean over each group's corpora. The candidates stay."""
    chance = np.random.default_rng(0)
    learning = Examples.join(
        [e.select((e.folds > 0) & (chance.random(len(e.folds)) < SHARE)) for e in corpora.values()]
    )
    tests = {name: examples.select(examples.folds == 0) for name, examples in corpora.items()}
    lines = [f"| Without | {' | '.join(groups)} |", f"|---|{'---:|' * len(groups)}"]
    for part, columns in PARTS.items():
        rows = learning.choices.rows.copy()
        rows[:, columns] = 0
        blind = replace(learning, choices=Choices(rows, learning.choices.sizes))
        forest = grow(blind, SMALL, SECOND.directions)
        right = {name: accuracy(e, forest.score(e.choices.rows)) for name, e in tests.items()}
        cells = (f"{100 * fmean(right[name] for name in names):.1f}" for names in groups.values())
        lines.append(f"| {part} | {' | '.join(cells)} |")
    return "\n".join(lines)
