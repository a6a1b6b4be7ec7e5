"""The Celery application and its schedule."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "delicate_web.settings")
# Django's checks would load every page and the API, of which a worker needs nothing.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")


def every(seconds: int, task: str) -> dict[str, object]:
    """A message that expires before the next is sent, so that none pile up."""
    return {"task": f"worker.tasks.{task}", "schedule": seconds, "options": {"expires": seconds}}


app = Celery("delicate", include=["worker.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    task_default_queue="light",
    task_ignore_result=True,
    # FAISS and scikit-learn hang in a forked child, so more workers means more processes.
    worker_pool="solo",
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
    worker_enable_remote_control=False,
    broker_connection_max_retries=None,
    beat_scheduler="celery.beat:Scheduler",
    beat_schedule={
        "wake": every(3, "wake"),
        "schedule": every(15, "schedule"),
        "prune": every(600, "prune"),
    },
)
app.set_default()
