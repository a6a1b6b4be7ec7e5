import string

import pytest

from linking.kb import KnowledgeBase, build
from linking.records import Entity

NAMES = {
    "Q172599": ("Giacomo Leopardi", "PER", "Italian poet and philosopher"),
    "Q1067": ("Dante Alighieri", "PER", "Florentine poet"),
    "Q1401": ("Francesco Petrarca", "PER", "poet and scholar"),
    "Q1541": ("Marco Tullio Cicerone", "PER", "Roman orator"),
    "Q220": ("Roma", "LOC", "capital city of Italy"),
    "Q90": ("Parigi", "LOC", "capital city of France"),
    "Q84": ("London", "LOC", "capital city of the United Kingdom"),
    "Q815348": ("Democrazia Cristiana", "ORG", "political party"),
    "Q8275": ("Iliade", "WORK", ""),
}


@pytest.fixture(scope="session")
def entities():
    return [
        Entity(qid, label, description=about, types=(kind,))
        for qid, (label, kind, about) in NAMES.items()
    ]


@pytest.fixture
def kb(settings, entities):
    build(settings.DELICATE_KB, entities)
    return KnowledgeBase(settings.DELICATE_KB)


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A real transformer with random weights, whose tokens are single letters."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = string.ascii_letters + ".,()"
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[unused0]", "[unused1]", "[unused2]"]
    words = [*special, *letters, *(f"##{letter}" for letter in letters)]
    folder = tmp_path_factory.mktemp("bert")
    vocabulary = {word: number for number, word in enumerate(words)}
    BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        initializer_range=0.2,
    )
    BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def encoded(monkeypatch):
    """The names that have gone through a transformer."""
    from linking.dense.transformer import Backbone

    names, pool = [], Backbone.pool
    monkeypatch.setattr(Backbone, "pool", lambda self, new: names.extend(new) or pool(self, new))
    return names
