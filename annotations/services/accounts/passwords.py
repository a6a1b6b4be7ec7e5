"""Reset links, the mail that carries them, and what ends with an old password."""

import logging
import secrets

from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.mail import send_mail
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from annotations.models import PasswordReset
from annotations.services.accounts import accounts, throttle
from linking.errors import DelicateError

logger = logging.getLogger(__name__)


class _LatestLinkOnly(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: User, timestamp: int) -> str:
        reset = getattr(user, "password_reset", None)
        return super()._make_hash_value(user, timestamp) + (reset.nonce if reset else "")


tokens = _LatestLinkOnly()


def _new_link(user: User) -> tuple[str, PasswordReset]:
    """A link's path, and the row that, once saved, makes it the one link that works."""
    reset = PasswordReset.objects.get_or_create(user=user)[0]
    reset.nonce, reset.mail_error, reset.failed_at = secrets.token_hex(16), "", None
    user.password_reset = reset
    uid = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("password_reset_confirm", args=[uid, tokens.make_token(user)]), reset


def reset_path(operator: User | None, username: str) -> str:
    """A link that sets an account's password once. It ends any earlier link.

    Leads cannot make one, since the account may belong to other people's projects.
    """
    accounts.require_operator(operator)
    user = User.objects.filter(username=username).first()
    if user is None:
        raise DelicateError(f"There is no account called “{username}”.")
    path, reset = _new_link(user)
    reset.save()
    return path


def mail_link(user: User, site: str) -> None:
    """Mail a reset link. A failure is kept for the operator, and any earlier link stays valid.

    Whoever asked is not told of it, since that would show which addresses have accounts.
    """
    path, reset = _new_link(user)
    body = render_to_string("accounts/reset_mail.txt", {"user": user, "link": site + path})
    try:
        send_mail("Your DELICATE password", body, None, [user.email])
    except (OSError, ValueError) as error:
        logger.error("The reset mail for %s was not sent: %r", user, error)
        failed = PasswordReset.objects.filter(pk=reset.pk)
        failed.update(mail_error=f"{type(error).__name__}: {error}", failed_at=timezone.now())
    else:
        reset.save()


def undelivered() -> QuerySet[PasswordReset]:
    """The accounts whose owners asked for a link and are still without one."""
    return PasswordReset.objects.exclude(failed_at=None).select_related("user").order_by("pk")


def settle(user: User) -> None:
    """The owner has got in, and needs no link any more."""
    undelivered().filter(user=user).update(mail_error="", failed_at=None)


def changed(user: User) -> int:
    """End what the old password allowed, and lift any lockout. Returns the tokens revoked."""
    settle(user)
    throttle.clear(*throttle.password_subjects(user.get_username()).values())
    return user.api_tokens.all().delete()[0]
