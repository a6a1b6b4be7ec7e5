import os
import time
from argparse import ArgumentParser
from typing import Any

from annotations.management import base
from annotations.services.jobs import kinds
from delicate_web import processes
from worker import broker
from worker.app import app


class Command(base.Command):
    help = "Run a Celery worker for each queue, or for one. Start as many as the machines allow."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", choices=kinds.QUEUES, help="serve this one alone")

    def handle(self, *args: Any, **options: Any) -> None:
        broker.prepare()
        if queue := options["queue"]:
            app.start(processes.worker(queue, f"{queue}-{os.getpid()}"))
        else:
            with processes.workers(f"-{os.getpid()}"):
                while True:
                    time.sleep(3600)
