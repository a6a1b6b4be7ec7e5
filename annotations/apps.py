from django.apps import AppConfig
from django.db.backends.signals import connection_created

from annotations.services.database import write_lock


class AnnotationsConfig(AppConfig):
    name = "annotations"

    def ready(self) -> None:
        connection_created.connect(write_lock.install)
