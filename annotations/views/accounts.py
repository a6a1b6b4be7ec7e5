"""Logging in, the first account, invitations, passwords and API tokens."""

from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth import forms as auth_forms
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils.crypto import constant_time_compare, salted_hmac
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotations.http import full_address
from annotations.models import ApiToken, Installation
from annotations.services.accounts import accounts, members, passwords, throttle
from annotations.services.knowledge import wikidata
from annotations.views import shown_once
from annotations.views.base import Request
from linking.errors import DelicateError

BROWSER_COOKIE = "known_browser"
RESET_MAILS = 3
TokenForm = forms.modelform_factory(ApiToken, fields=["name"])


def _browser_mark(user: User) -> str:
    """A cookie value which proves that a browser has logged in with the current password."""
    return salted_hmac(BROWSER_COOKIE, f"{user.pk}:{user.password}", algorithm="sha256").hexdigest()


def _remembering(response: HttpResponse, user: User) -> HttpResponse:
    response.set_cookie(
        f"{BROWSER_COOKIE}_{user.pk}",
        _browser_mark(user),
        max_age=365 * 24 * 3600,
        path="/login",
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )
    return response


class LoginForm(auth_forms.AuthenticationForm):
    error_messages = {
        **auth_forms.AuthenticationForm.error_messages,
        "invalid_login": "The username or the password is wrong. Capital letters count in both.",
    }

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        username = self.cleaned_data["username"]
        subject = throttle.password_subjects(username)["known" if self._knows(username) else "new"]
        try:
            throttle.count(subject)
        except throttle.Throttled as error:
            raise forms.ValidationError(str(error), code="throttled") from None
        cleaned = super().clean()
        throttle.clear(subject)
        return cleaned

    def _knows(self, username: str) -> bool:
        user = User.objects.filter(username=username).first()
        if user is None or self.request is None:
            return False
        mark = self.request.COOKIES.get(f"{BROWSER_COOKIE}_{user.pk}", "")
        return constant_time_compare(mark, _browser_mark(user))


class Login(auth_views.LoginView):
    form_class = LoginForm
    template_name = "accounts/login.html"

    def get_context_data(self, **more: Any) -> dict[str, Any]:
        return super().get_context_data(needs_setup=accounts.setup_token() is not None, **more)

    def form_valid(self, form: auth_forms.AuthenticationForm) -> HttpResponse:
        passwords.settle(form.get_user())
        return _remembering(super().form_valid(form), form.get_user())

    def form_invalid(self, form: auth_forms.AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error("__all__", "throttled"):
            response.status_code = 429
        return response


class NewAccountForm(auth_forms.UserCreationForm):
    class Meta:
        model = User
        fields = ["username", "email"]
        help_texts = {
            "username": "It stands beside your decisions. Letters, digits and @ . + - _ only.",
            "email": "Optional. Used only to reset a forgotten password.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = "At least 8 characters, and hard to guess."
        self.fields["password2"].label, self.fields["password2"].help_text = "Password again", ""


class SetupForm(NewAccountForm):
    contact = Installation._meta.get_field("wikidata_contact").formfield(
        label="Contact address for Wikidata (optional)", help_text=wikidata.NOTICE
    )


@login_not_required
@never_cache
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not accounts.is_setup_token(token):
        return render(request, "accounts/dead_link.html", status=404)
    form = SetupForm(request.POST or None)
    if form.is_valid():
        try:
            user = accounts.set_up(token, form.save(commit=False), form.cleaned_data["contact"])
        except DelicateError as error:
            form.add_error(None, str(error))
        else:
            auth.login(request, user)
            return _remembering(redirect("home"), user)
    return render(request, "accounts/setup.html", {"form": form})


@login_not_required
@never_cache
def join(request: HttpRequest, token: str) -> HttpResponse:
    try:
        invitation = members.invitation_for(token)
    except DelicateError:
        return render(request, "accounts/dead_link.html", status=404)
    form = NewAccountForm(request.POST or None)
    if request.method == "POST" and isinstance(request.user, User):
        return redirect("project", members.join(token, request.user).slug)
    if form.is_valid():
        user = form.save(commit=False)
        project = members.join(token, user)
        auth.login(request, user)
        return _remembering(redirect("project", project.slug), user)
    return render(request, "accounts/join.html", {"form": form, "invitation": invitation})


class ResetRequest(auth_views.PasswordResetView):
    template_name = "accounts/reset.html"

    def get_context_data(self, **more: Any) -> dict[str, Any]:
        return super().get_context_data(by_mail=bool(settings.DELICATE_EMAIL_URL), **more)

    def form_valid(self, form: auth_forms.PasswordResetForm) -> HttpResponse:
        if not settings.DELICATE_EMAIL_URL:
            raise DelicateError("This installation sends no mail. Ask its operator for a link.")
        address = form.cleaned_data["email"]
        throttle.count(f"mail:{address.casefold()}", RESET_MAILS)
        for user in form.get_users(address):
            passwords.mail_link(cast(User, user), full_address(self.request, "/").rstrip("/"))
        messages.info(
            self.request,
            "If an account has that address, a link is sent to it. If none arrives, ask the "
            "operator of this installation.",
        )
        return redirect("login")


def _password_changed(request: HttpRequest, response: HttpResponse, user: User) -> HttpResponse:
    revoked = " Your API tokens are revoked: make new ones." if passwords.changed(user) else ""
    messages.success(request, f"Your password is changed.{revoked}")
    return _remembering(response, user)


def _count_guess(request: HttpRequest) -> None:
    throttle.count(throttle.password_subjects(request.user.get_username())["logged-in"])


class Reset(auth_views.PasswordResetConfirmView):
    post_reset_login = True
    token_generator = passwords.tokens
    success_url = reverse_lazy("home")

    def get_template_names(self) -> list[str]:
        return ["accounts/password.html" if self.validlink else "accounts/dead_link.html"]

    def form_valid(self, form: Any) -> HttpResponse:
        return _password_changed(self.request, super().form_valid(form), form.user)


class ChangePassword(auth_views.PasswordChangeView):
    template_name = "accounts/password.html"
    success_url = reverse_lazy("account")

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        _count_guess(request)
        return super().post(request, *args, **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        return _password_changed(self.request, super().form_valid(form), form.user)


class EmailForm(forms.Form):
    email = User._meta.get_field("email").formfield(
        help_text="Used only to reset a forgotten password."
    )
    password = forms.CharField(
        label="Your password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )


@never_cache
def account(request: Request) -> HttpResponse:
    user = request.user
    form = EmailForm(request.POST or None, initial={"email": user.email})
    if form.is_valid():
        _count_guess(request)
        if user.check_password(form.cleaned_data["password"]):
            user.email = form.cleaned_data["email"]
            user.save(update_fields=["email"])
            messages.success(request, "Your address is saved.")
            return redirect("account")
        form.add_error("password", "That is not your password.")
    context = {"form": form, "token_form": TokenForm(), "tokens": user.api_tokens.order_by("pk")}
    if user.is_staff:
        context["others"] = User.objects.exclude(pk=user.pk).order_by("username")
        context["undelivered"] = passwords.undelivered()
    return render(request, "accounts/account.html", context)


@never_cache
def create_token(request: Request) -> HttpResponse:
    if request.method != "POST":
        return shown_once.show(request, "accounts/token.html", "account")
    token, secret = accounts.create_token(request.user, request.POST.get("name", ""))
    return shown_once.hand_over(request, name=token.name, secret=secret)


@require_POST
def revoke_token(request: Request, pk: int) -> HttpResponse:
    accounts.revoke_token(request.user, pk)
    messages.success(request, "The token is revoked.")
    return redirect("account")


@never_cache
def reset_link(request: Request) -> HttpResponse:
    if request.method != "POST":
        return shown_once.show(request, "accounts/reset_link.html", "account")
    username = request.POST.get("username", "")
    link = full_address(request, passwords.reset_path(request.user, username))
    return shown_once.hand_over(request, username=username, secret=link)
