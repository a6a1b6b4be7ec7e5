"""Celery: thin tasks and the schedule. The work itself is in annotations.services."""
