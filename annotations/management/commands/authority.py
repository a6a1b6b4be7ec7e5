from argparse import ArgumentParser
from typing import Any

from annotations.management import base
from annotations.models.authorities import Authority
from annotations.services.authorities import catalogue
from linking.errors import DelicateError


class Command(base.Command):
    help = "List the other authority files that editors can search, or switch one on or off."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action")
        on = actions.add_parser("on", help="add a service", description=catalogue.NOTICE)
        on.add_argument("address", help="of a Reconciliation API service, or gnd for lobid's GND")
        on.add_argument("--name", default="", help="what editors see (default: the service's own)")
        actions.add_parser("off", help="send nothing more to a service").add_argument("name")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] == "on" and options["address"].lower() == "gnd":
            catalogue.switch_on(catalogue.GND_ADDRESS, options["name"] or catalogue.GND_NAME)
        elif options["action"] == "on":
            catalogue.switch_on(options["address"], options["name"])
        elif options["action"] == "off":
            if not (named := Authority.objects.filter(name__iexact=options["name"])):
                raise DelicateError(f"There is no service called “{options['name']}”.")
            for authority in named:
                catalogue.switch_off(authority)
        lines = [
            f"{a}: {'on' if a.enabled else 'off'}, {a.address}" for a in Authority.objects.all()
        ]
        self.say("\n".join(lines) or "No other authority file has been added.")
