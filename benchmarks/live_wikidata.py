"""Requests and dev accuracy from an empty knowledge base, against a stand-in for Wikidata."""

from annotations.formats.tables.eneide import read_corpus
from benchmarks.common import DATA, seconds, start_django
from benchmarks.support.padded_kb import real_entities
from linking.candidates.memory import Memory
from linking.evaluation.report import gold_links, predicted_links, report
from linking.kb import KnowledgeBase
from linking.linker import Linker
from linking.progress import silent
from linking.ranking.model import Model
from linking.records import Document, is_qid
from linking.training.examples import undecided
from linking.wikidata.fetcher import with_retries
from tests.support.wikidata_server import WikidataServer


def _read(corpus: str, split: str) -> list[Document]:
    folder = DATA / "eneide" / corpus
    return read_corpus(folder / f"paragraphs_{split}.csv", folder / f"annotations_{split}.csv")


def _accuracy(kb: KnowledgeBase, dev: list[Document], memory: Memory) -> float:
    asked = [undecided(document) for document in dev]
    suggestions = Linker(kb).suggest(asked, memory, Model.base(), explain=False)
    figures = report(gold_links(dev), predicted_links(asked, suggestions), None)
    return 100 * (figures["accuracy"] or 0)


def _measure(corpus: str, server: WikidataServer) -> dict[str, float]:
    from annotations.services.authorities import fetching
    from annotations.services.knowledge.base import knowledge_base

    train, dev, kb = _read(corpus, "train"), _read(corpus, "dev"), knowledge_base()
    surfaces = [document.surface(mention) for document in dev for mention in document.mentions]
    linked = [link.identifier for link in gold_links(dev) if is_qid(link.identifier)]
    server.requests.clear()
    figures = {
        "seconds unthrottled": seconds(lambda: fetching.fetch_now(surfaces, "it", silent)),
        "mentions": len(surfaces),
        "requests per 1,000 mentions": 1000 * len(server.requests) / len(surfaces),
        "entities fetched": kb.state().entities,
        "right item fetched %": 100 * sum(qid in kb.get([qid]) for qid in linked) / len(linked),
        "accuracy, no decisions %": _accuracy(kb, dev, Memory()),
    }
    with fetching.connect("it") as live:
        registered = [link.identifier for link in gold_links(train) if is_qid(link.identifier)]
        with_retries(lambda: live.fetch(registered))
    return figures | {"accuracy, train's decisions %": _accuracy(kb, dev, Memory(train))}


def run(scale: int) -> dict[str, float | str]:
    """The shipped re-ranker links, without vectors. The corpora have one size: no `scale`."""
    start_django()
    from django.conf import settings

    from annotations.services.knowledge import wikidata

    figures: dict[str, float | str] = {}
    with WikidataServer(real_entities()) as server:
        settings.DELICATE_WIKIDATA_API, settings.DELICATE_WIKIDATA_RATE = server.api, 10**6
        wikidata.set_contact("operator@example.org")
        for corpus in ("DZ", "AMD"):
            settings.DELICATE_KB = settings.DELICATE_HOME / f"empty-{corpus}"
            figures |= {f"{corpus} {name}": n for name, n in _measure(corpus, server).items()}
    return figures
