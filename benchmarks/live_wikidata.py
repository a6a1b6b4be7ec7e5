"""Requests and dev accuracy from an empty knowledge base, against a stand-in for Wikidata."""

from io import StringIO
from itertools import product
from statistics import mean

from django.core.management import call_command

from annotations.formats.tables.eneide import read_corpus
from benchmarks.common import DATA, start_django
from benchmarks.support.padded_kb import real_entities
from linking.candidates.memory import Memory
from linking.evaluation.report import gold_links, predicted_links, report
from linking.kb import KnowledgeBase
from linking.linker import Linker
from linking.ranking.model import Model
from linking.records import Document, is_qid
from linking.training.examples import undecided
from linking.wikidata.lookups import names_in
from tests.support.wikidata_server import WikidataServer


def _read(corpus: str, split: str) -> list[Document]:
    folder = DATA / "eneide" / corpus
    return read_corpus(folder / f"paragraphs_{split}.csv", folder / f"annotations_{split}.csv")


def _accuracy(kb: KnowledgeBase, dev: list[Document], memory: Memory) -> float:
    asked = [undecided(document) for document in dev]
    suggestions = Linker(kb).suggest(asked, memory, Model.base(), explain=False)
    figures = report(gold_links(dev), predicted_links(asked, suggestions), None)
    return 100 * (figures["accuracy"] or 0)


def _measure(corpus: str, server: WikidataServer, decided: bool) -> dict[str, float]:
    """With `decided`, the project has the training split's decisions, whose items count too."""
    from annotations.services.authorities import fetching, open_names
    from annotations.services.knowledge.base import knowledge_base
    from annotations.services.projects import projects

    dev, folder, project = _read(corpus, "dev"), DATA / "eneide" / corpus, None
    server.requests.clear()
    if decided:
        quiet = {"stdout": StringIO(), "stderr": StringIO()}
        call_command("import_documents", corpus, folder / "paragraphs_train.csv", **quiet)
        call_command("import_decisions", corpus, folder / "annotations_train.csv", **quiet)
        fetching.resolve_now(project := projects.named(corpus))
    names = names_in(dev)
    fetching.fetch_and_wait(open_names.not_known(project, names), "it")
    kb, memory = knowledge_base(), Memory(_read(corpus, "train") if decided else [])
    linked = [link.identifier for link in gold_links(dev) if is_qid(link.identifier)]
    return {
        "requests per 1,000 mentions": 1000 * len(server.requests) / len(gold_links(dev)),
        "requests per distinct name": len(server.requests) / len(names),
        "of which for whole items %": 100 * mean("ids" in r.parameters for r in server.requests),
        "entities fetched": kb.state().entities,
        "right item fetched %": 100 * mean(qid in kb.get([qid]) for qid in linked),
        "accuracy %": _accuracy(kb, dev, memory),
    }


def run(scale: int) -> dict[str, float | str]:
    """The shipped re-ranker links, without vectors. The corpora have one size: no `scale`."""
    start_django()
    from django.conf import settings

    from annotations.services.knowledge import wikidata

    figures: dict[str, float | str] = {}
    with WikidataServer(real_entities()) as server:
        settings.DELICATE_WIKIDATA_API, settings.DELICATE_WIKIDATA_RATE = server.api, 10**6
        for corpus, decided in product(("DZ", "AMD"), (False, True)):
            label = f"{corpus}, {'with' if decided else 'no'} decisions"
            call_command("flush", interactive=False)
            settings.DELICATE_KB = settings.DELICATE_HOME / label
            wikidata.set_contact("operator@example.org")
            measured = _measure(corpus, server, decided)
            figures |= {f"{label}: {name}": value for name, value in measured.items()}
    return figures
