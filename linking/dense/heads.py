"""Training the mention side of the bi-encoder on a project's decisions.

The re-ranker learns from the same decisions. Had the encoder seen them, their distances would be
better than those of any new mention, and the re-ranker would trust distances too much. So the
documents fall into folds, and each fold is encoded by a head that learnt from the others only.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import torch

from linking.dense.adapter import DIMENSION, FOLDS
from linking.dense.encoder import Text, context_of
from linking.dense.store import VectorStore
from linking.dense.training import linking_loss
from linking.dense.transformer import AdaptedEncoder, apply_head, fold_of
from linking.progress import Progress, silent
from linking.records import Document, Entity
from linking.sequences import chunks

EPOCHS = 12
BATCH = 128
NEIGHBOURS = 50
HARD_NEGATIVES = 10
MAX_REPEATS = 20
"""Copies of one link in one fold, beyond which they teach nothing more."""
LEARNING_RATE = 2e-3
CHUNK = 2048


def _examples(
    encoder: AdaptedEncoder, documents: Sequence[Document], entities: Mapping[str, Entity]
) -> tuple[list[Text], list[int]]:
    texts, answers = [], []
    seen: Counter[tuple[str, str, int]] = Counter()
    for document in documents:
        for mention in document.mentions:
            if entity := entities.get(mention.answer or ""):
                text = encoder.mention_text(document, mention)._replace(
                    before=context_of(document, mention), fold=fold_of(document)
                )
                seen[text.name, entity.id, text.fold] += 1
                if seen[text.name, entity.id, text.fold] <= MAX_REPEATS:
                    texts.append(text)
                    answers.append(int(entity.id[1:]))
    return texts, answers


def train_heads(
    encoder: AdaptedEncoder,
    store: VectorStore,
    documents: Sequence[Document],
    entities: Mapping[str, Entity],
    progress: Progress = silent,
) -> torch.Tensor:
    """One head for each fold. `entities` are the decided ones, and all have stored vectors."""
    texts, answers = _examples(encoder, documents, entities)
    with torch.no_grad():
        inputs = torch.cat([encoder.head_inputs(chunk) for chunk in chunks(texts, CHUNK)])
    hits = store.search(inputs[:, :DIMENSION].contiguous().numpy(), NEIGHBOURS)
    vectors = store.get({*answers, *(number for found in hits for number in found)})
    row_of = {number: row for row, number in enumerate(vectors)}
    table = torch.from_numpy(np.array(list(vectors.values())))
    right = np.array([row_of[number] for number in answers])
    nearest = np.array([np.resize([row_of[n] for n in found], NEIGHBOURS) for found in hits])
    links = [(text.name, answer) for text, answer in zip(texts, answers, strict=True)]
    copies = Counter(links)
    weights = torch.tensor([copies[link] ** -0.5 for link in links])

    random = np.random.default_rng(0)
    heads = torch.zeros(FOLDS, inputs.shape[1], DIMENSION)
    for fold in range(FOLDS):
        others = np.flatnonzero([text.fold != fold for text in texts])
        head = heads[fold].clone().requires_grad_()
        optimiser = torch.optim.AdamW([head], lr=LEARNING_RATE, weight_decay=1.0)
        for epoch in range(EPOCHS):
            order = random.permutation(others)
            for rows in (order[start : start + BATCH] for start in range(0, len(order), BATCH)):
                hard = nearest[rows][:, random.choice(NEIGHBOURS, HARD_NEGATIVES)]
                shown, places = np.unique(np.append(right[rows], hard), return_inverse=True)
                loss = linking_loss(
                    apply_head(head, inputs[rows]),
                    table[shown],
                    torch.from_numpy(places[: len(rows)]),
                )
                optimiser.zero_grad()
                (loss * weights[rows]).mean().backward()
                optimiser.step()
            progress("Training on decisions", fold * EPOCHS + epoch + 1, FOLDS * EPOCHS)
        heads[fold] = head.detach()
    return heads
