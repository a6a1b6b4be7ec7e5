"""Settings, URLs and entry points."""

# Services send messages through Celery's current app, so every process must have loaded ours.
import worker.app  # noqa: F401
