"""The first account, the operator and API tokens."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.crypto import constant_time_compare, salted_hmac

from annotations.models import ApiToken, Installation, Project, Role
from annotations.services.database.validation import save_valid
from annotations.services.knowledge import wikidata
from linking.errors import DelicateError

MAX_TOKENS = 50


def digest(secret: str) -> str:
    """What is stored of a random secret. Unlike a password, it needs no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def setup_token() -> str | None:
    """The secret part of the set-up link, or None once there is an account."""
    if User.objects.exists():
        return None
    return salted_hmac("delicate.setup", "first account", algorithm="sha256").hexdigest()[:32]


def is_setup_token(token: str) -> bool:
    expected = setup_token()
    return expected is not None and constant_time_compare(token, expected)


@transaction.atomic
def set_up(token: str, user: User, wikidata_contact: str = "") -> User:
    """Save the first account as the operator, and lead of each project that has no member."""
    Installation.objects.select_for_update().get_or_create(pk=1)
    if not is_setup_token(token):
        raise DelicateError("This set-up link has been used. Log in instead.")
    user.is_staff = True
    user.save()
    for project in Project.objects.filter(memberships=None):
        project.memberships.create(user=user, role=Role.LEAD)
    if wikidata_contact:
        wikidata.set_contact(wikidata_contact)
    return user


def require_operator(user: User | None) -> None:
    if user is not None and not user.is_staff:
        raise PermissionDenied("Only the operator of this installation may do this.")


def create_token(user: User, name: str) -> tuple[ApiToken, str]:
    """A new API token and its secret, which cannot be shown again."""
    if user.api_tokens.count() >= MAX_TOKENS:
        raise DelicateError(f"An account has at most {MAX_TOKENS} tokens. Revoke one first.")
    secret = f"dlc_{secrets.token_urlsafe(32)}"
    return save_valid(ApiToken(user=user, name=name.strip(), digest=digest(secret))), secret


def revoke_token(user: User, pk: int) -> None:
    user.api_tokens.filter(pk=pk).delete()


def user_for_token(text: str) -> User | None:
    return User.objects.filter(api_tokens__digest=digest(text), is_active=True).first()
