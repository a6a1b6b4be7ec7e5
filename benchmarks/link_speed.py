"""Mentions that `link` handles each second, beside the encoding alone of the paper's BERT-base."""

import io
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from django.core.management import call_command
from transformers import AutoModel

from annotations.formats.tables.eneide import read_corpus
from benchmarks.common import DATA, peak_megabytes, start_django
from linking.dense.pretrained import load_pretrained, load_tokenizer
from linking.dense.state import vector_state
from linking.records import Document

BASELINE = "google-bert/bert-base-multilingual-cased"
BASELINE_MENTIONS = 48
BASELINE_BATCH = 16


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def baseline_rate(documents: list[Document]) -> float:
    tokenizer = load_tokenizer(BASELINE)
    model = load_pretrained(AutoModel, BASELINE, dtype=torch.float32)
    texts = [d.text[max(0, m.start - 250) : m.end + 250] for d in documents for m in d.mentions]
    tokens = tokenizer(
        texts[:BASELINE_MENTIONS],
        padding="max_length",
        truncation=True,
        max_length=128,
        return_tensors="pt",
    )

    @torch.inference_mode()
    def encode(mentions: int) -> None:
        for start in range(0, mentions, BASELINE_BATCH):
            model(**{name: rows[start : start + BASELINE_BATCH] for name, rows in tokens.items()})

    encode(BASELINE_BATCH)
    return BASELINE_MENTIONS / cpu_seconds(lambda: encode(BASELINE_MENTIONS))


def files(corpus: str, split: str) -> tuple[Path, Path]:
    folder = DATA / "eneide" / corpus
    return folder / f"paragraphs_{split}.csv", folder / f"annotations_{split}.csv"


def run(scale: int) -> dict[str, float | str]:
    """A project with decisions links texts that it has not seen.

    At scale 1 it knows ENEIDE train and links dev; at any larger scale, the other way round.
    """
    start_django()
    from annotations.services.knowledge.base import knowledge_base

    state = vector_state(knowledge_base())
    if not (state.finished and state.total):
        raise SystemExit("Set DELICATE_KB to the full knowledge base, with its vectors.")
    home = Path(os.environ["DELICATE_HOME"])
    known, new = ("train", "dev") if scale == 1 else ("dev", "train")
    quiet = {"stdout": io.StringIO(), "stderr": io.StringIO()}

    def link(corpus: str, paragraphs: Path, annotations: Path) -> None:
        options = {"annotations": annotations, "project": corpus, "out": home / "links.csv"}
        call_command("link", paragraphs, **options, **quiet)

    (home / "text.csv").write_text("doc_id,text\n1,Tizio\n")
    (home / "name.csv").write_text("doc_id,start_pos,end_pos,surface,type\n1,0,5,Tizio,PER\n")
    documents, linking = [], 0.0
    for corpus in ("DZ", "AMD"):
        paragraphs, annotations = files(corpus, known)
        call_command("import_documents", corpus, str(paragraphs), **quiet)
        call_command("import_decisions", corpus, str(annotations), **quiet)
        link(corpus, home / "text.csv", home / "name.csv")  # Start-up, which is not counted.
        linking += cpu_seconds(partial(link, corpus, *files(corpus, new)))
        documents += read_corpus(*files(corpus, new))
    mentions, peak = sum(len(d.mentions) for d in documents), peak_megabytes()
    baseline = baseline_rate(documents)
    return {
        "mentions": mentions,
        "threads": torch.get_num_threads(),
        "link, mentions/s": mentions / linking,
        "BERT-base at 128 tokens, mentions/s": baseline,
        "times as fast": mentions / linking / baseline,
        "peak memory before the baseline, MB": peak,
    }
