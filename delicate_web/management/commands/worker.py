import os
from argparse import ArgumentParser
from typing import Any

from annotations.management import base
from annotations.services.jobs import jobs
from delicate_web import processes
from worker import broker
from worker.app import app


class Command(base.Command):
    help = "Run one Celery worker. Start as many as the machines allow."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", choices=jobs.QUEUES, help="serve this one alone")

    def handle(self, *args: Any, **options: Any) -> None:
        broker.prepare()
        queues = [options["queue"]] if options["queue"] else jobs.QUEUES
        app.start(processes.worker(queues, f"worker-{os.getpid()}"))
