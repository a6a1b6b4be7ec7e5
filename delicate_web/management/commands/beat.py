from typing import Any

from annotations.management import base
from worker import broker
from worker.app import app


class Command(base.Command):
    help = "Run Celery beat, which retrains when it is due and revives interrupted jobs."

    def handle(self, *args: Any, **options: Any) -> None:
        broker.prepare()
        app.start(["--quiet", "beat"])
