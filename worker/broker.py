"""Care of the embedded broker: a SQLite file of its own, which needs nothing installed."""

from django.conf import settings
from filelock import FileLock

from annotations.services.jobs.kinds import QUEUES
from worker.app import app

POLLING_SECONDS = 0.1


def is_embedded() -> bool:
    return settings.CELERY_BROKER_URL.startswith("sqla+sqlite")


def prepare() -> None:
    """Declare the queues before a worker listens: several doing so at once would collide."""
    if is_embedded():
        alone = FileLock(settings.DELICATE_HOME / "broker.lock")
        with alone, app.connection_for_write() as connection:
            for queue in QUEUES:
                connection.default_channel.queue_declare(queue)
            session = connection.default_channel.session
            session.connection().exec_driver_sql("PRAGMA journal_mode=WAL")
            session.close()


def poll_often() -> None:
    """The transport passes unknown options on to SQLAlchemy, so this is set on its class."""
    if is_embedded():
        from kombu.transport.sqlalchemy import Transport

        Transport.polling_interval = POLLING_SECONDS


def prune() -> None:
    """The transport only hides the messages that it has delivered."""
    if is_embedded():
        with app.connection_for_write() as connection:
            channel = connection.default_channel
            channel.session.query(channel.message_cls).filter_by(visible=False).delete()
            channel.session.commit()
            channel.session.close()
