from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from annotations.management.base import Command as BaseCommand
from annotations.services.knowledge.base import knowledge_base
from annotations.services.projects import projects
from linking.dense.state import chosen_encoder


class Command(BaseCommand):
    help = "Train the bi-encoder on the knowledge base's names and a project's decisions."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--out", type=Path, required=True, help="the folder for the new encoder")
        add("--project", help="also learn from this project's decisions")
        add("--start", default="", help="a hub name or folder (default: the encoder in use)")
        add("--entities", type=int, default=100_000, help="how many to learn names from")
        add("--epochs", type=int, default=4, help="over the names; 0 learns from decisions only")
        add("--layers", type=int, default=2, help="how many to keep of a new transformer")
        add("--fine-tune", action="store_true", help="train the transformer's own weights too")

    def handle(self, *args: Any, **options: Any) -> None:
        from annotations.services.suggestions.corpus import decided_documents
        from linking.dense.retraining import Plan, train_encoder

        plan = Plan(options["entities"], options["epochs"], options["layers"], options["fine_tune"])
        name = options["project"]
        documents = decided_documents(projects.named(name)) if name else None
        kb, out = knowledge_base(), options["out"].resolve()
        start = chosen_encoder(kb.path, options["start"] or settings.DELICATE_ENCODER)
        if recalls := train_encoder(kb, start, out, plan, documents, self.progress):
            before, after = recalls
            self.say(
                f"Recall at 50 on held-out documents: {before:.1%} without the project's "
                f"decisions, {after:.1%} with them."
            )
        self.say(f"To use the encoder, set DELICATE_ENCODER={out} and restart DELICATE.")
