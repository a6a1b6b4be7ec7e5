"""Training the context encoder that ships."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from linking.candidates.names import name_of, stems
from linking.dense.context import ContextEncoder, entity_inputs, mention_inputs, table_sample
from linking.dense.encoder import Encoder
from linking.folds import FOLDS, fold_of
from linking.records import Document, Entity
from linking.text import fold

DIMENSION = 96
EPOCHS = 4
BATCH = 128
NAMESAKES = 3
REPEATS = 6
"""Copies of one link, beyond which they teach nothing more."""

Corpus = tuple[Sequence[Document], Mapping[str, Entity]]
"""Documents, and the entities that they name among others that they might have named."""


def train_context(encoder: Encoder, corpora: Sequence[Corpus]) -> ContextEncoder:
    """Each mention's entity must beat its namesakes and the other entities of its batch."""
    parts = [_examples(encoder, *corpus) for corpus in corpora]
    # It starts as the comparison of the embeddings themselves, along their main axes.
    table = encoder.token_embeddings.detach()[::10]
    axes = torch.linalg.svd(table - table.mean(dim=0), full_matrices=False).Vh[:DIMENSION].T
    starts = torch.cat([axes, 0.3 * axes, 0.5 * axes]), torch.cat([axes, 0.7 * axes])
    chance, pairs = np.random.default_rng(0), []
    for left_out in range(FOLDS):
        shifts = [torch.zeros_like(start, requires_grad=True) for start in starts]
        optimiser = torch.optim.AdamW(shifts, lr=1.5e-3, weight_decay=2.0)
        batches = [
            (mentions[rows], entities, options[rows])
            for mentions, entities, options, folds in parts
            for order in [chance.permutation(np.flatnonzero(folds != left_out))]
            for rows in np.array_split(order, len(order) // BATCH + 1)
        ]
        for at in chance.permutation(len(batches) * EPOCHS) % len(batches):
            mentions, entities, options = batches[at]
            shown, places = np.unique(options, return_inverse=True)
            left, right = (
                torch.nn.functional.normalize(inputs @ (start + shift))
                for inputs, start, shift in zip(
                    (mentions, entities[shown]), starts, shifts, strict=True
                )
            )
            answers = torch.from_numpy(places.reshape(options.shape)[:, 0].copy())
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(12 * left @ right.T, answers).backward()
            optimiser.step()
        pairs.append([(a + b).detach().numpy() for a, b in zip(starts, shifts, strict=True)])
    mention, entity = map(np.array, zip(*pairs, strict=True))
    return ContextEncoder(mention, entity, table_sample(encoder))


def _examples(
    encoder: Encoder, documents: Sequence[Document], entities: Mapping[str, Entity]
) -> tuple[torch.Tensor, torch.Tensor, np.ndarray, np.ndarray]:
    """Mentions, entities, each mention's right entity and some namesakes, and its fold."""
    chance, copies = random.Random(0), Counter[tuple[str, str]]()
    bearers = defaultdict(list)
    for entity in entities.values():
        for stem in stems(fold(entity.label)):
            bearers[stem].append(entity.id)
    singles, options, rows = [], [], {}
    for document in chance.sample(documents, len(documents)):
        for mention in document.mentions:
            name, answer = name_of(document.surface(mention)), mention.answer or ""
            copies[name, answer] += 1
            if answer in entities and copies[name, answer] <= REPEATS:
                rivals = [id for stem in stems(name) for id in bearers[stem][:50]] or [answer]
                ids = answer, *chance.choices(rivals, k=NAMESAKES)
                singles.append(replace(document, mentions=(mention,)))
                options.append([rows.setdefault(id, len(rows)) for id in ids])
    return (
        torch.from_numpy(mention_inputs(encoder.topics, singles)),
        torch.from_numpy(entity_inputs(encoder.topics, [entities[id] for id in rows])),
        np.array(options),
        np.array([fold_of(document) for document in singles]),
    )
