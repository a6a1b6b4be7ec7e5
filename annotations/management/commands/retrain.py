from argparse import ArgumentParser
from typing import Any

from annotations.management import base
from annotations.services.authorities import fetching
from annotations.services.learning import training
from annotations.services.projects import projects
from annotations.services.suggestions import corpus


class Command(base.Command):
    help = "Train a project's re-ranker and name detector, and use each if it is no worse."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--search", action="store_true", help="also search hyper-parameters")

    def handle(self, *args: Any, **options: Any) -> None:
        project = projects.named(options["project"])
        # Without their namesakes from Wikidata, the re-ranker would learn too easy a task.
        decided = project.mentions.filter(status__in=corpus.TRAINING)
        fetching.resolve_now(project, self.progress)
        fetching.fetch_now(
            decided.values_list("surface", flat=True), project.language, self.progress
        )
        for outcome in training.retrain(project, self.progress, options["search"]):
            self.say(outcome)
