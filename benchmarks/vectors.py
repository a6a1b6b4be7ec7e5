"""Entities given a vector each second, beside the whole transformer in plain float32."""

import os
import random
from pathlib import Path

import torch
from transformers import AutoModel

from benchmarks.common import seconds
from linking.dense.adapter import Adapter
from linking.dense.build import build_vectors
from linking.dense.loading import adapter_path, load_encoder
from linking.dense.pretrained import load_pretrained, load_tokenizer
from linking.dense.state import DEFAULT
from linking.kb import KnowledgeBase, build

ENTITIES = 29_000
PLAIN_ENTITIES = 1024
PLAIN_BATCH = 64


def plain_rate(labels: list[str]) -> float:
    name = Adapter.load(adapter_path(DEFAULT)).backbone
    tokenizer, model = load_tokenizer(name), load_pretrained(AutoModel, name)

    @torch.inference_mode()
    def encode() -> None:
        for start in range(0, len(labels), PLAIN_BATCH):
            model(
                **tokenizer(labels[start : start + PLAIN_BATCH], padding=True, return_tensors="pt")
            )

    return len(labels) / seconds(encode)


def run(scale: int) -> dict[str, float | str]:
    source = os.environ.get("DELICATE_KB")
    if not source or not (entities := list(KnowledgeBase(source).base_entities())):
        raise SystemExit("Set DELICATE_KB to the full knowledge base.")
    entities = random.Random(0).sample(entities, min(len(entities), ENTITIES * scale))
    kb = KnowledgeBase(Path(os.environ["DELICATE_HOME"]) / "sample")
    build(kb.path, entities)
    loading = seconds(lambda: load_encoder(DEFAULT))
    rate = len(entities) / seconds(lambda: build_vectors(kb))
    plain = plain_rate([entity.label for entity in entities[:PLAIN_ENTITIES]])
    return {
        "entities": len(entities),
        "loading the encoder, s": loading,
        "encoded, stored and indexed, entities/s": rate,
        "all 12 layers in padded batches, encoding only, entities/s": plain,
        "times as fast": rate / plain,
    }
