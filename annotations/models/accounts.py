from django.conf import settings
from django.db import models
from django.utils import timezone

from annotations.models.projects import Project, Role


class ApiToken(models.Model):
    """Lets a program act as its user. Only the digest of the secret is kept."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)


class PasswordReset(models.Model):
    """The state of an account's reset link."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="password_reset"
    )
    # A link is signed with it, so each new link ends the last.
    nonce = models.CharField(max_length=32, blank=True)
    # Why the last mail with a link was not sent, and when. The operator is shown it.
    mail_error = models.TextField(blank=True)
    failed_at = models.DateTimeField(null=True)


class Invitation(models.Model):
    """A link that admits one person. It is deleted when used."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role)
    note = models.CharField(max_length=200, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    expires_at = models.DateTimeField()


class Attempt(models.Model):
    """A recent throttled attempt. It is in the database so that all web processes count it."""

    subject = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)
