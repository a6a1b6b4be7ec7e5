"""The light tagger: F1 on the dev sets, the time to retrain, and speed on a whole edition."""

import os
import time
import zipfile

from annotations.formats import documents
from annotations.formats.tables.eneide import read_corpus
from benchmarks.common import DATA, peak_megabytes, seconds
from linking.detection.detectors import detect
from linking.detection.tagger import Tagger
from linking.detection.training import known_names, retrain, score
from linking.kb import KnowledgeBase
from linking.records import Document


def _read(folder: str, split: str) -> list[Document]:
    files = (DATA / folder / f"{kind}_{split}.csv" for kind in ("paragraphs", "annotations"))
    return read_corpus(*files)


def _f1(name: str, scores: dict[str, float]) -> dict[str, float | str]:
    return {
        f"{name}: F1": 100 * scores["f1"],
        f"{name}: F1 without type": 100 * scores["f1_without_type"],
    }


def run(scale: int) -> dict[str, float | str]:
    """It uses the knowledge base in DELICATE_KB, if any. `scale` repeats the edition."""
    kb = KnowledgeBase(os.environ["DELICATE_KB"]) if os.environ.get("DELICATE_KB") else None
    shipped = Tagger.shipped()
    figures: dict[str, float | str] = {"knowledge base entities": kb.state().entities if kb else 0}
    figures |= _f1("MHERCL, shipped", score(shipped, _read("mhercl", "dev"), {}, kb))
    for corpus in ("DZ", "AMD"):
        train, dev = _read(f"eneide/{corpus}", "train"), _read(f"eneide/{corpus}", "dev")
        figures |= _f1(f"{corpus}, shipped", score(shipped, dev, {}, kb))
        started = time.perf_counter()
        outcome = retrain(train, shipped, kb)
        figures[f"{corpus}, retraining: seconds"] = time.perf_counter() - started
        active = outcome.tagger if outcome.tagger and outcome.promoted else shipped
        figures |= _f1(f"{corpus}, retrained", score(active, dev, known_names(train), kb))
    with zipfile.ZipFile(DATA / "editions" / "moro-edition.zip") as archive:
        pages = [name for name in archive.namelist() if name.endswith(".html")]
        edition = [Document(name, documents.read(archive.read(name), name).text) for name in pages]
    return figures | {
        "Moro edition: words": scale * sum(len(page.text.split()) for page in edition),
        "Moro edition: seconds": seconds(lambda: detect(active, edition * scale, {}, kb)),
        "peak megabytes": peak_megabytes(),
    }
