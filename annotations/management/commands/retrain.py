from argparse import ArgumentParser
from typing import Any

from annotations.management import base
from annotations.services.authorities import fetching
from annotations.services.learning import training
from annotations.services.projects import projects


class Command(base.Command):
    help = "Train a project's re-ranker and name detector, and use each if it is no worse."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--search", action="store_true", help="also search hyper-parameters")

    def handle(self, *args: Any, **options: Any) -> None:
        project = projects.named(options["project"])
        fetching.resolve_now(project, self.progress)
        fetching.fetch_for_training(project, self.progress)
        for outcome in training.retrain(project, self.progress, options["search"]):
            self.say(outcome)
