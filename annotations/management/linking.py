"""What `link` and `evaluate` share: the choice of a system, and running it on texts."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from annotations.management import base
from annotations.models import Project
from annotations.services.authorities import fetching
from annotations.services.learning import detecting, engine
from annotations.services.projects import projects
from annotations.services.suggestions import corpus, versions
from linking.candidates.memory import Memory
from linking.errors import DelicateError
from linking.evaluation.baseline import most_frequent
from linking.evaluation.report import Link, predicted_links
from linking.ranking.model import Model
from linking.records import Document
from linking.systems import System, registry


def _probability(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise ArgumentTypeError("must lie between 0 and 1")
    return value


class LinkingCommand(base.Command):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paragraphs", type=Path, metavar="PARAGRAPHS.csv")
        parser.add_argument("--project", help="use this project's decisions and models")
        parser.add_argument(
            "--system", default="delicate", choices=("delicate", "most-frequent", *registry.NAMES)
        )
        parser.add_argument(
            "--nil-threshold", type=_probability, help="for the published-* systems"
        )

    def project(self, name: str | None) -> Project | None:
        return projects.named(name) if name else None

    def detected(self, project: Project | None, documents: Sequence[Document]) -> list[Document]:
        bare = [replace(document, mentions=()) for document in documents]
        found = detecting.find(project, bare, self.progress)
        return [replace(d, mentions=mentions) for d, mentions in zip(bare, found, strict=True)]

    def link(
        self, project: Project | None, documents: Sequence[Document], options: dict[str, Any]
    ) -> list[Link]:
        fetching.fetch_for_texts(documents, project, self.progress)
        system = self._system(project, options["system"], options["nil_threshold"])
        # The file's ids must not be mistaken for those of the project's documents.
        renamed = [replace(document, id=f"file:{document.id}") for document in documents]
        suggestions = {
            (id.removeprefix("file:"), index): suggestion
            for (id, index), suggestion in system(renamed).items()
        }
        return predicted_links(documents, suggestions)

    def _system(self, project: Project | None, name: str, nil_threshold: float | None) -> System:
        published = name.startswith("published-")
        if nil_threshold is not None and not published:
            raise DelicateError("--nil-threshold applies only to the published-* systems.")
        memory = engine.memory(project) if project else Memory()
        if name == "most-frequent":
            return partial(most_frequent, memory)
        linker = engine.linker(store=False)
        kb = linker.catalogue.kb
        if not kb.state().entities:
            self.warn("the knowledge base is empty. Run build_kb, or `wikidata on CONTACT`.")
        model = versions.ranker(project) if project else Model.base()
        ours = partial(
            linker.suggest, memory=memory, model=model, explain=False, progress=self.progress
        )
        if name == "delicate":
            return ours
        training = corpus.decided_documents(project) if project and published else []
        return registry.open_system(name, kb, linker.dense, ours, training, nil_threshold)
