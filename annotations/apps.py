from django.apps import AppConfig
from django.db.backends.signals import connection_created

from annotations import turnstile


class AnnotationsConfig(AppConfig):
    name = "annotations"

    def ready(self) -> None:
        connection_created.connect(turnstile.install)
