"""Limits on guessing passwords.

Addresses are of no use behind a proxy, so attempts are counted for each account. A browser that
has logged in to the account before is counted apart: a stranger's guesses cannot shut it out.
"""

import hashlib
from datetime import timedelta

from django.utils import timezone

from annotations.models import Attempt
from linking.errors import DelicateError

LIMIT = 10
WINDOW_MINUTES = 15


class Throttled(DelicateError):
    pass


def _digest(subject: str) -> str:
    return hashlib.sha256(subject.encode()).hexdigest()


def count(subject: str, limit: int = LIMIT) -> None:
    """Count an attempt before it is judged, so that attempts made side by side all count."""
    Attempt.objects.filter(at__lt=timezone.now() - timedelta(minutes=WINDOW_MINUTES)).delete()
    attempt = Attempt.objects.create(subject=_digest(subject))
    if Attempt.objects.filter(subject=attempt.subject).count() > limit:
        attempt.delete()
        raise Throttled(f"Too many attempts. Try again in {WINDOW_MINUTES} minutes.")


def clear(*subjects: str) -> None:
    Attempt.objects.filter(subject__in=map(_digest, subjects)).delete()


def password_subjects(username: str) -> dict[str, str]:
    """An account's counters: logins from known and from new browsers, and its own pages."""
    return {way: f"{way} browser:{username}" for way in ("known", "new", "logged-in")}
