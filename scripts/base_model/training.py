"""Training the model that ships."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from linking.candidates.catalogue import ProjectCatalogue
from linking.candidates.document import DocumentContext
from linking.candidates.generation import CandidateGenerator
from linking.evaluation.metrics import calibration_error
from linking.features.layout import FIRST, SECOND
from linking.folds import FOLDS
from linking.ranking.model import Model
from linking.ranking.trees import Forest
from linking.training.boosting import Parameters, grow
from linking.training.examples import IGNORED, Examples, labelled
from linking.training.validation import answers, held_out_scores
from scripts.base_model.simulation import Episode

SHORTLIST = Parameters(trees=100, learning_rate=0.15, depth=6, leaf_size=100, penalty=10)
MEMBER = Parameters(
    trees=260, learning_rate=0.12, depth=6, leaf_size=40, penalty=10, feature_share=0.25
)


@dataclass(frozen=True)
class Described:
    """The examples of both passes, by corpus."""

    first: dict[str, Examples]
    shortlist: Forest
    second: dict[str, Examples]


def describe(projects: Mapping[str, Callable[[], Iterable[Episode]]]) -> Described:
    first = {name: Examples.join([*map(first_pass, made())]) for name, made in projects.items()}
    shortlist = grow(Examples.join(list(first.values())), SHORTLIST, FIRST.directions)
    second = {
        name: Examples.join([second_pass(episode, shortlist) for episode in made()])
        for name, made in projects.items()
    }
    return Described(first, shortlist, second)


def train_base(described: Described) -> Model:
    examples = Examples.join(list(described.second.values()))
    members = (
        grow(examples.select(examples.folds != fold), MEMBER, SECOND.directions, seed=fold)
        for fold in range(FOLDS)
    )
    return Model(described.shortlist, tuple(members), provisional=True)


def train_without(corpus: str, described: Described) -> Model:
    """For measuring a cold start. It has seen no fold of that corpus, so one small member does."""
    first, second = (
        Examples.join([examples for name, examples in parts.items() if name != corpus])
        for parts in (described.first, described.second)
    )
    member = grow(
        second.select(second.folds == 0),
        replace(MEMBER, trees=150, learning_rate=0.18),
        SECOND.directions,
    )
    return Model(grow(first, SHORTLIST, FIRST.directions), (member,) * FOLDS, provisional=True)


def summary(model: Model, described: Described) -> str:
    lines = []
    for name, examples in described.second.items():
        chances, right = answers(examples, held_out_scores(model.members, examples))
        error = calibration_error(chances, right)
        lines.append(f"{name}: held-out accuracy {right.mean():.3f}, calibration error {error:.3f}")
    return "\n".join(lines)


def first_pass(episode: Episode) -> Examples:
    """A quarter of the mentions is enough for the small model."""
    places = [
        (context, place)
        for context in map(DocumentContext, episode.documents)
        for place, index in enumerate(context.indexes)
        if (context.document.id, index) in episode.truth
    ]
    entities = ProjectCatalogue(episode.linker.catalogue, episode.memory)
    spans = CandidateGenerator(entities).spans(places[::4])
    return _entries_first(labelled(spans, FIRST.describe(spans), episode.truth, episode.entries))


def second_pass(episode: Episode, shortlist: Forest) -> Examples:
    batches = episode.linker.describe(episode.documents, episode.memory, shortlist, episode.truth)
    parts = [labelled(*batch, episode.truth, episode.entries) for batch in batches]
    return _entries_first(Examples.join(parts))


def _entries_first(examples: Examples) -> Examples:
    """Where the right entry is on offer, no item should come before it, even its own twin.

    One project's decisions cannot teach that without harm. Here the projects that lack the entry
    keep the balance.
    """
    return replace(examples, doubts=np.where(examples.doubts == IGNORED, 0, examples.doubts))
