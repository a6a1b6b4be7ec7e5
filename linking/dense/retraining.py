"""A whole run of `train_encoder`: names, then vectors, then decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import torch

from linking.dense.adapter import Adapter
from linking.dense.blink import blink_settings
from linking.dense.build import build_vectors
from linking.dense.heads import train_heads
from linking.dense.loading import ADAPTER_FILE, has_adapter, load_encoder, load_parts, open_vectors
from linking.dense.retriever import DenseRetriever
from linking.dense.training import sample_entities, train_on_names
from linking.dense.transformer import AdaptedEncoder, Backbone
from linking.errors import DelicateError
from linking.kb import KnowledgeBase
from linking.progress import Progress, silent
from linking.records import Document, Entity

OWN_BACKBONE = "backbone"


@dataclass(frozen=True, slots=True)
class Plan:
    entities: int
    epochs: int
    """Over the knowledge base's names. With 0, the entities keep their vectors."""
    layers: int
    """Of a transformer that has no adapter yet."""
    fine_tune: bool = False

    def __post_init__(self) -> None:
        if self.entities < 2 or self.epochs < 0 or self.layers < 1:
            raise DelicateError("Training needs at least 2 entities, 1 layer and 0 epochs.")
        if self.fine_tune and not self.epochs:
            raise DelicateError("Fine-tuning needs at least one epoch.")


def recall(dense: DenseRetriever, documents: Sequence[Document], kb: KnowledgeBase) -> float:
    """How often the answer is among the 50 nearest, counting each distinct link once."""
    entities = _decided(documents, kb)
    mentions = [(d.surface(m), m.answer) for d in documents for m in d.mentions]
    first = {link: row for row, link in enumerate(mentions) if link[1] in entities}
    hits = dense.search(dense.names(documents)[list(first.values())], 50)
    found = [entities[str(a)].id in h.ids for (_, a), h in zip(first, hits, strict=True)]
    return sum(found) / len(found)


def _decided(documents: Sequence[Document], kb: KnowledgeBase) -> Mapping[str, Entity]:
    return kb.get({m.answer for document in documents for m in document.mentions if m.answer})


def _starting_point(start: str, plan: Plan) -> tuple[Backbone, Adapter]:
    if has_adapter(start):
        backbone, adapter = load_parts(start)
        adapter.heads = adapter.heads[:0]
        return backbone, adapter
    if blink_settings(Path(start)):
        raise DelicateError("The published encoder is not trained here: its index would not fit.")
    if not plan.epochs:
        raise DelicateError(f"{start} has no adapter yet, so it needs at least one epoch.")
    backbone = Backbone(start, plan.layers)
    name = str(Path(start).resolve()) if Path(start).is_dir() else start
    torch.manual_seed(0)
    return backbone, Adapter(name, backbone.layers, backbone.width)


def train_encoder(
    kb: KnowledgeBase,
    start: str,
    out: Path,
    plan: Plan,
    documents: Sequence[Document] | None = None,
    progress: Progress = silent,
) -> tuple[float, float] | None:
    """Write a new encoder into `out` and build its vectors.

    With decided documents, returns recall at 50 before and after training on them. No document
    is encoded by a head that saw it, so the second figure is held out too.
    """
    if (out / ADAPTER_FILE).exists():
        raise DelicateError(f"{out} already holds an encoder. Choose another folder.")
    if documents is None and not plan.epochs:
        raise DelicateError("With no epochs and no project there is nothing to learn from.")
    decided = _decided(documents or (), kb)
    if documents is not None and not decided:
        raise DelicateError("The project has no decision for an entity of the knowledge base.")
    backbone, adapter = _starting_point(start, plan)
    if plan.epochs:
        overlay = (entity for _, entity in kb.overlay_entities())
        entities = sample_entities(chain(kb.base_entities(), overlay), plan.entities)
        train_on_names(
            backbone,
            adapter,
            entities,
            epochs=plan.epochs,
            fine_tune=plan.fine_tune,
            progress=progress,
        )
    if plan.fine_tune or adapter.backbone == OWN_BACKBONE:
        adapter.backbone = OWN_BACKBONE
        backbone.model.save_pretrained(out / OWN_BACKBONE)
        backbone.tokenizer.save_pretrained(out / OWN_BACKBONE)
    del backbone
    adapter.save(out / ADAPTER_FILE)
    build_vectors(kb, str(out), progress)
    if documents is None:
        return None

    before = recall(DenseRetriever(kb.path, str(out)), documents, kb)
    encoder, store = open_vectors(kb.path, str(out))
    assert isinstance(encoder, AdaptedEncoder)
    adapter.heads = train_heads(encoder, store, documents, decided, progress)
    adapter.save(out / ADAPTER_FILE)
    load_encoder.cache_clear()
    return before, recall(DenseRetriever(kb.path, str(out)), documents, kb)
