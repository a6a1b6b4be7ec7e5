from argparse import ArgumentParser
from typing import Any

from annotations.management import base
from annotations.models.mentions import UNDECIDED
from annotations.services.authorities import fetching
from annotations.services.knowledge.base import knowledge_base
from annotations.services.learning import detecting, scoring, training
from annotations.services.projects import projects
from annotations.services.suggestions import versions


class Command(base.Command):
    help = "Find the names in a project's texts, and suggest links for all that are undecided."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")

    def handle(self, *args: Any, **options: Any) -> None:
        project = projects.named(options["project"])
        fetching.resolve_now(project, self.progress)
        if versions.outdated(project):
            self.say("\n".join(training.retrain(project, self.progress)))
        found = detecting.detect_all(project, self.progress)
        undecided = project.mentions.filter(state__in=UNDECIDED)
        fetching.fetch_for_review(project, self.progress)
        if not knowledge_base().state().entities:
            self.warn("There is no knowledge base yet, so only the register gives candidates.")
        scoring.score_all(project, self.progress)
        self.say(f"Found {found:,} new names. {undecided.count():,} mentions are ready for review.")
