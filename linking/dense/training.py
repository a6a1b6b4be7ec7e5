"""Training the bi-encoder on the names in a knowledge base."""

import heapq
import math
from collections.abc import Iterable, Sequence
from random import Random

import faiss
import numpy as np
import torch

from linking.dense.adapter import Adapter, spelling, type_flags
from linking.dense.encoder import Text
from linking.dense.pretrained import device
from linking.dense.transformer import Backbone, tidy
from linking.dense.variants import variant
from linking.errors import DelicateError
from linking.progress import Progress, silent
from linking.records import Entity

SCALE = 20.0
"""Unit vectors have dot products within 1, too narrow a range for a softmax."""
BATCH = 512
CHUNK = 4096
MAX_ALIASES = 8
VARIANTS = 2
NEIGHBOURS = 20
UNTYPED_SHARE = 0.2
LEARNING_RATE = 3e-3
PIECES_LEARNING_RATE = 2e-2
BACKBONE_LEARNING_RATE = 3e-5


def linking_loss(
    mentions: torch.Tensor, entities: torch.Tensor, right: torch.Tensor
) -> torch.Tensor:
    """The paper's equation 2 for each mention, over all the entities in its batch."""
    scores = SCALE * mentions @ entities.T
    return -scores.gather(1, right[:, None])[:, 0] + scores.logsumexp(dim=1)


def sample_entities(entities: Iterable[Entity], size: int) -> list[Entity]:
    """A repeatable sample, in one pass, that prefers entities with other names to learn from."""
    random = Random(0)
    return heapq.nsmallest(
        size,
        (entity for entity in entities if entity.label.strip()),
        key=lambda entity: random.random() / (10 if entity.aliases or entity.link_texts else 1),
    )


def name_pairs(entities: Sequence[Entity]) -> tuple[list[Text], np.ndarray]:
    """Names that a text might use, and the position of each one's entity."""
    random = Random(0)
    texts, owners = [], []
    for position, entity in enumerate(entities):
        others = [*entity.aliases, *(wording for wording, _ in entity.link_texts)]
        names = [name for name in map(tidy, others[:MAX_ALIASES]) if name]
        for _ in range(VARIANTS):
            source = random.choice(names) if names and random.random() < 0.2 else entity.label
            names.append(variant(tidy(source), entity.types, random))
        texts += [Text(name, entity.types[:1]) for name in names]
        owners += [position] * len(names)
    return texts, np.array(owners)


class _Tower:
    """One side's texts. The transformer reads each once, unless it is learning too."""

    def __init__(
        self, backbone: Backbone, adapter: Adapter, layers: torch.nn.Module, texts: Sequence[Text]
    ) -> None:
        self.backbone, self.adapter, self.layers = backbone, adapter, layers
        self.names = [text.name for text in texts]
        self.spellings = [spelling(name) for name in self.names]
        self.types = type_flags(texts)
        self.pooled = torch.empty(len(texts), backbone.width, dtype=torch.half, device=device())

    def read(self, stage: str, progress: Progress) -> None:
        with torch.no_grad():
            for start in range(0, len(self.names), CHUNK):
                names = self.names[start : start + CHUNK]
                self.pooled[start : start + CHUNK] = self.backbone.pool(names)
                progress(stage, start + len(names), len(self.names))

    def vectors(self, rows: np.ndarray, *, noisy: bool = False, live: bool = False) -> torch.Tensor:
        names = [self.names[row] for row in rows]
        pooled = self.backbone.pool(names) if live else self.pooled[rows].float()
        types = self.types[rows]
        if noisy:
            types = types * (torch.rand(len(rows), 1) > UNTYPED_SHARE)
        return self.adapter(self.layers, pooled, [self.spellings[row] for row in rows], types)

    def all_vectors(self) -> np.ndarray:
        chunks = np.array_split(np.arange(len(self.names)), len(self.names) // CHUNK + 1)
        with torch.no_grad():
            return torch.cat([self.vectors(rows) for rows in chunks]).cpu().numpy()


def _nearest(mentions: np.ndarray, entities: np.ndarray) -> np.ndarray:
    """Entities near each mention: its hard negatives. A rough search serves, and is quick."""
    size, dimension = entities.shape
    lists = round(2 * math.sqrt(size)) if size > 20_000 else 1
    index = faiss.index_factory(dimension, f"IVF{lists},SQ8", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid, index.nprobe = 1, 4
    index.train(entities[:: max(1, size // (40 * lists))])
    index.add(entities)
    return index.search(mentions, min(NEIGHBOURS, size))[1].clip(min=0)


def train_on_names(
    backbone: Backbone,
    adapter: Adapter,
    entities: Sequence[Entity],
    *,
    epochs: int,
    fine_tune: bool = False,
    progress: Progress = silent,
) -> None:
    """Teach both towers to find each entity from its aliases and from variants of its names.

    From the second epoch on, every mention brings a hard negative into its batch.
    """
    if len(entities) < 2:
        raise DelicateError("The knowledge base has too few entities to train on. Run build_kb.")
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    adapter.to(device())
    texts, owners = name_pairs(entities)
    labels = [Text(tidy(entity.label), entity.types) for entity in entities]
    mentions = _Tower(backbone, adapter, adapter.mention, texts)
    targets = _Tower(backbone, adapter, adapter.entity, labels)
    batches = -(-len(texts) // BATCH)
    optimiser = _optimiser(backbone, adapter, fine_tune)
    steps = epochs * batches
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / steps)
    for epoch in range(epochs):
        if fine_tune or not epoch:
            targets.read("Reading labels", progress)
            mentions.read("Reading other names", progress)
        negatives = owners
        if epoch:
            nearest = _nearest(mentions.all_vectors(), targets.all_vectors())
            picks = random.integers(nearest.shape[1], size=len(texts))
            negatives = nearest[np.arange(len(texts)), picks]
        for step, rows in enumerate(np.array_split(random.permutation(len(texts)), batches), 1):
            shown, places = np.unique([*owners[rows], *negatives[rows]], return_inverse=True)
            loss = linking_loss(
                mentions.vectors(rows, noisy=True, live=fine_tune),
                targets.vectors(shown, noisy=True, live=fine_tune),
                torch.from_numpy(places[: len(rows)]).to(device()),
            )
            optimiser.zero_grad()
            loss.mean().backward()
            optimiser.step()
            schedule.step()
            progress("Training on names", epoch * batches + step, steps)


def _optimiser(backbone: Backbone, adapter: Adapter, fine_tune: bool) -> torch.optim.Optimizer:
    dense = [weights for name, weights in adapter.named_parameters() if "pieces" not in name]
    groups = [{"params": dense}, {"params": [adapter.pieces.weight], "lr": PIECES_LEARNING_RATE}]
    if fine_tune:
        groups.append({"params": backbone.model.parameters(), "lr": BACKBONE_LEARNING_RATE})
    return torch.optim.AdamW(groups, lr=LEARNING_RATE, weight_decay=0.01, fused=True)
