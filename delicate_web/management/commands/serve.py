import signal
import socket
from argparse import ArgumentParser
from typing import Any

from celery.beat import EmbeddedService
from django.conf import settings
from django.urls import reverse
from filelock import FileLock, Timeout
from waitress import create_server

from annotations.management import base
from annotations.middleware import MAX_REQUEST_BYTES
from annotations.services.accounts import accounts
from annotations.services.projects import demo
from delicate_web import processes
from delicate_web.wsgi import application
from linking.errors import DelicateError
from worker import broker
from worker.app import app


class Command(base.Command):
    help = "Run the web server, the workers and beat on this machine, until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
        parser.add_argument("--demo", action="store_true", help="add a small project of samples")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            alone = FileLock(settings.DELICATE_HOME / "serve.lock").acquire(blocking=False)
        except Timeout:
            raise DelicateError(
                f"DELICATE is already serving {settings.DELICATE_HOME}. Use that one, or stop it."
            ) from None
        with alone:
            self._serve(options)

    def _serve(self, options: dict[str, Any]) -> None:
        try:
            listener = socket.create_server(("127.0.0.1", options["port"]))
        except (OSError, OverflowError) as error:
            raise DelicateError(
                f"Port {options['port']} cannot be used ({error}). Choose another with --port."
            ) from error
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        broker.prepare()
        if options["demo"]:
            demo.create()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with processes.workers():
            EmbeddedService(app, thread=True, scheduler_cls=app.conf.beat_scheduler).start()
            server = create_server(
                application,
                sockets=[listener],
                threads=6,
                ident="DELICATE",
                max_request_body_size=MAX_REQUEST_BYTES,
                # Without its proxy's X-Forwarded-Proto, an https site would redirect for ever.
                clear_untrusted_proxy_headers=False,
            )
            self.say(f"DELICATE is at {address}/ (Ctrl-C stops it).")
            if token := accounts.setup_token():
                self.say(f"Create the lead's account: {address}{reverse('setup', args=[token])}")
            self.stdout.flush()
            server.run()
