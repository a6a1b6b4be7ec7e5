from argparse import ArgumentParser
from typing import Any

from annotations.management import base
from annotations.services.authorities import register_items, steps
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.projects import projects


class Command(base.Command):
    help = "Show or change the use of live Wikidata, or bring a project up to date with it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action")
        on = actions.add_parser("on", help="switch live look-ups on", description=wikidata.NOTICE)
        on.add_argument("contact", help="your email address or web page")
        actions.add_parser("off", help="send nothing more to Wikidata")
        actions.add_parser("forget", help="ask about all open names afresh")
        for name, purpose in (
            ("resolve", "turn VIAF, GND and GeoNames identifiers into QIDs"),
            ("refresh", "find merged and deleted items"),
        ):
            actions.add_parser(name, help=purpose).add_argument("project")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] in ("resolve", "refresh"):
            return self._update(options["action"], options["project"])
        if options["action"] == "forget":
            wikidata.forget()
        elif options["action"]:
            wikidata.set_contact(options.get("contact", ""))
        state = wikidata.connection()
        if state.contact:
            self.say(f"Live look-ups are on. Names are sent to Wikidata, with {state.contact}.")
        else:
            self.say("Live look-ups are off. Nothing is sent to Wikidata.")
        self.say(f"The knowledge base has {knowledge_base().state().entities:,} entities.")
        if state.contact and state.trouble:
            self.warn(state.trouble)
        return None

    def _update(self, action: str, name: str) -> None:
        project = projects.named(name)
        if action == "refresh":
            job = steps.run_and_wait(register_items.refresh, project, self.progress)
            counts = job.result["counts"]
            self.say(
                "Items checked: {checked}. Merged: {merged}. Deleted: {deleted}.".format(**counts)
            )
        else:
            without = project.entities.living().filter(qid="")
            before = without.count()
            steps.run_and_wait(register_items.resolve_identifiers, project, self.progress)
            after = without.count()
            self.say(f"Entries given a QID: {before - after}. Still without one: {after}.")
