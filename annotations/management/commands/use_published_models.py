from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from annotations.management.base import Command as BaseCommand
from annotations.services.knowledge.base import knowledge_base
from linking.dense.state import vector_state
from linking.errors import DelicateError


class Command(BaseCommand):
    help = "Use the entities, index and bi-encoder that were published with the paper."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "source",
            nargs="?",
            default="sntcristian/DELICATE_models",
            help="a hub name or a folder (default: %(default)s)",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if settings.DELICATE_ENCODER:
            raise DelicateError("DELICATE_ENCODER would override the published encoder. Unset it.")

        from linking.dense.published import use_published_models

        kb = knowledge_base()
        use_published_models(kb, options["source"], self.progress)
        self.say(f"The knowledge base has {kb.state().entities:,} entities.")
        if not vector_state(kb).finished:
            self.say("The worker will encode those that the published index lacks.")
        self.say("Restart DELICATE if it is running.")
