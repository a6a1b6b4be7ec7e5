"""The light tagger: F1 on the dev sets, the time to retrain, and speed on a whole edition.

With ABLATION=1, also what each of its parts adds on the running editions.
"""

import os
import time
import zipfile
from dataclasses import replace

from annotations.formats import documents
from annotations.formats.tables.eneide import read_corpus
from benchmarks.common import DATA, peak_megabytes, seconds, start_django
from benchmarks.support import running_editions
from linking.detection.classifier import SpanClassifier
from linking.detection.detectors import detect
from linking.detection.scoring import agreement
from linking.detection.tagger import Tagger
from linking.detection.training import known_names, retrain, score
from linking.kb import KnowledgeBase
from linking.records import Document, Entity


def _read(folder: str, split: str) -> list[Document]:
    files = (DATA / folder / f"{kind}_{split}.csv" for kind in ("paragraphs", "annotations"))
    return read_corpus(*files)


def _f1(name: str, scores: dict[str, float]) -> dict[str, float | str]:
    return {
        f"{name}: F1": 100 * scores["f1"],
        f"{name}: F1 without type": 100 * scores["f1_without_type"],
    }


def _find(
    tagger: Tagger, letters: list[Document], kb: KnowledgeBase | None, register: list[Entity]
) -> float:
    """F1 of exact spans. Tags without a link stay in the letters, and are not scored."""
    gold = [replace(d, mentions=tuple(m for m in d.mentions if m.answer)) for d in letters]
    given = [replace(d, mentions=tuple(m for m in d.mentions if not m.answer)) for d in letters]
    found = detect(tagger, given, {}, kb, register=register)
    return 100 * agreement(gold, found)["f1_without_type"]


def _ablation(name: str, kb: KnowledgeBase | None) -> dict[str, float | str]:
    entries, letters = running_editions.for_learning(name)
    tests = running_editions.files(name)[2]
    contents = {path: running_editions.without_lists(data) for path, data in tests.items()}
    dev = running_editions.records(running_editions.import_files(name, contents), tests)
    register, letters = [e for e in entries if e.listed], [d for d in letters if d.mentions]
    result = retrain(letters, Tagger.shipped(), kb, register=register)
    whole, unlisted = result.tagger, retrain(letters, Tagger.shipped(), kb).tagger
    assert whole and unlisted
    crf_alone = replace(whole, classifier=SpanClassifier.untrained(len(whole.classifier.direct)))
    return {
        f"{name}, cross-validated": 100 * result.metrics["f1_without_type"],
        f"{name}, retrained": _find(whole, dev, kb, register),
        f"{name}, without the register": _find(unlisted, dev, kb, []),
        f"{name}, without the span classifier": _find(crf_alone, dev, kb, register),
        f"{name}, without endings and containers": _find(
            replace(whole, endings=(), containers=()), dev, kb, register
        ),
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
    if os.environ.get("ABLATION"):
        start_django()
        for name in running_editions.NAMES:
            figures |= _ablation(name, kb)
    with zipfile.ZipFile(DATA / "editions" / "moro-edition.zip") as archive:
        pages = [name for name in archive.namelist() if name.endswith(".html")]
        edition = [Document(name, documents.read(archive.read(name), name).text) for name in pages]
    return figures | {
        "Moro edition: words": scale * sum(len(page.text.split()) for page in edition),
        "Moro edition: seconds": seconds(lambda: detect(active, edition * scale, {}, kb)),
        "peak megabytes": peak_megabytes(),
    }
