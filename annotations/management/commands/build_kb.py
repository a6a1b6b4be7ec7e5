"""Build or extend the knowledge base, then its vectors."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from django.conf import settings

from annotations.formats.core.dates import parse_date
from annotations.management.base import Command as BaseCommand
from annotations.services.knowledge.base import knowledge_base
from linking.dense.build import build_vectors
from linking.errors import DelicateError
from linking.wikidata.languages import check_language
from linking.wikidata.sources import DumpOptions, build_from_files

MAX_WARNINGS = 100


def read_date(text: str) -> str | None:
    dates = parse_date(text)
    return dates.start if dates else None


def language_code(text: str) -> str:
    try:
        return check_language(text.lower())
    except DelicateError as error:
        raise ArgumentTypeError(str(error)) from error


def site_name(text: str) -> str:
    return f"{text.lower().removesuffix('wiki').replace('-', '_')}wiki"


class Command(BaseCommand):
    help = "Build or extend the knowledge base. Without a source, finish its vectors."
    needs_database = False
    _warnings = 0

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "sources",
            nargs="*",
            type=Path,
            metavar="SOURCE",
            help="JSON Lines, CSV or a Wikidata dump",
        )
        add("--no-vectors", action="store_true", help="leave the dense index for later")
        add("--replace", action="store_true", help="drop the entities of earlier builds")
        add("--language", type=language_code, default="it", help="of names in a dump (default: it)")
        keep = parser.add_mutually_exclusive_group().add_argument
        keep(
            "--wikipedia",
            type=site_name,
            metavar="SITE",
            help="keep items with an article on SITE, such as dewiki (default: the language's)",
        )
        keep("--all-items", action="store_true", help="keep all of a dump's items")
        add(
            "--wikipedia-dump",
            type=Path,
            metavar="FILE",
            help="add leads, redirects and link texts from this pages-articles file",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        kb = knowledge_base()
        if options["sources"]:
            site, articles = options["wikipedia"] or "", options["wikipedia_dump"]
            build_from_files(
                kb.path,
                options["sources"],
                DumpOptions(options["language"], site, options["all_items"], articles),
                read_date,
                replace=options["replace"],
                warn=self.warn,
                progress=self.progress,
            )
            if self._warnings > MAX_WARNINGS:
                self.say(f"{self._warnings - MAX_WARNINGS:,} more warnings were not shown.")
        elif options["replace"] or options["wikipedia_dump"] or not kb.state().entities:
            raise DelicateError("Name at least one file to build the knowledge base from.")
        self.say(f"{kb.state().entities:,} entities in {kb.path} can be found by name.")
        if not options["no_vectors"]:
            self.say(
                "Now encoding them. You may stop this at any time: build_kb goes on from there."
            )
            build_vectors(kb, settings.DELICATE_ENCODER, self.progress)
            self.say("The vectors are complete.")

    def warn(self, message: str) -> None:
        self._warnings += 1
        if self._warnings <= MAX_WARNINGS:
            super().warn(message)
