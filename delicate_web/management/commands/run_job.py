from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from annotations.models import Job
from annotations.services.jobs import runner
from worker import lifeline


class Command(BaseCommand):
    help = "For the long queue's worker: run one step of a job that it has claimed."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("pk", type=int)
        parser.add_argument("claims", type=int)

    def handle(self, *args: Any, **options: Any) -> None:
        lifeline.follow_parent()
        for job in Job.objects.filter(pk=options["pk"], claims=options["claims"]):
            runner.step(job)
