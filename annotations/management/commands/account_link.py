from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.urls import reverse

from annotations.management import base
from annotations.services.accounts import accounts, passwords
from linking.errors import DelicateError


class Command(base.Command):
    help = "Print the one-time link that creates the first account, or that resets a password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", nargs="?", help="whose password to reset")

    def handle(self, *args: Any, username: str | None, **options: Any) -> None:
        if username:
            path = passwords.reset_path(None, username)
        elif token := accounts.setup_token():
            path = reverse("setup", args=[token])
        else:
            raise DelicateError("Set-up is done. To reset a password, give the account's name.")
        self.say((settings.DELICATE_URL or "http://127.0.0.1:8000") + path)
