"""The paper's systems by name."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from linking.errors import DelicateError
from linking.kb import KnowledgeBase
from linking.records import Document
from linking.systems import System
from linking.systems.blocks import Retrieval
from linking.systems.chat import REPLY_TOKENS, Endpoint, LocalModel
from linking.systems.llm import CANDIDATES, Chat, LlmReranker
from linking.systems.nearest import bi_encoder, c_blink

if TYPE_CHECKING:
    from linking.dense.retriever import DenseRetriever

NAMES = (
    "bi-encoder",
    "c-blink",
    "published-dz",
    "published-amd",
    "published-all",
    "llm",
    "llm-uncertain",
)
UNCERTAIN_BELOW = "0.7"


def open_system(
    name: str,
    kb: KnowledgeBase,
    dense: "DenseRetriever | None",
    ours: System,
    training: Sequence[Document] = (),
    nil_threshold: float | None = None,
) -> System:
    """Only the `published-` systems learn from `training`, and they do so here."""
    if name not in NAMES:
        raise DelicateError(f"There is no system called {name}.")
    if name == "llm-uncertain":
        return LlmReranker(ours, below=_uncertain_below(), chat=_chat())
    if dense is None or not dense.store.complete():
        raise DelicateError(f"{name} needs the knowledge base's vectors. Run build_kb to its end.")
    retrieval = Retrieval(kb, dense)
    if name == "bi-encoder":
        return partial(bi_encoder, retrieval)
    if name == "c-blink":
        return partial(c_blink, retrieval)
    if name == "llm":
        return LlmReranker(partial(bi_encoder, retrieval, size=CANDIDATES), _chat())

    from linking.systems.as_published import PARAMETERS, AsPublished

    parameters = PARAMETERS[name.removeprefix("published-")]
    if nil_threshold is not None:
        parameters = replace(parameters, nil_threshold=nil_threshold)
    return AsPublished(retrieval, training, parameters)


def _chat() -> Chat:
    model, url = os.environ.get("DELICATE_LLM"), os.environ.get("DELICATE_LLM_URL")
    if not model:
        raise DelicateError("No language model is set. Name one in DELICATE_LLM.")
    tokens = os.environ.get("DELICATE_LLM_TOKENS") or str(REPLY_TOKENS)
    if not tokens.isdecimal() or not int(tokens):
        raise DelicateError(f"DELICATE_LLM_TOKENS must be a number of tokens, not {tokens}.")
    if url:
        return Endpoint(url, model, os.environ.get("DELICATE_LLM_KEY", ""), int(tokens))
    return LocalModel(model, int(tokens))


def _uncertain_below() -> float:
    setting = os.environ.get("DELICATE_LLM_BELOW") or UNCERTAIN_BELOW
    try:
        if 0 <= (below := float(setting)) <= 1:
            return below
    except ValueError:
        pass
    raise DelicateError(f"DELICATE_LLM_BELOW must be a number from 0 to 1, not {setting}.")
