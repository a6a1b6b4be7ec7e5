import re
from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from annotations.models import ApiToken, Attempt, Installation, Invitation, PasswordReset
from annotations.services.accounts import accounts, members, throttle
from annotations.services.projects import projects
from linking.errors import DelicateError

pytestmark = pytest.mark.django_db
PASSWORD = "a long phrase 1821"
NEW = {"password1": PASSWORD, "password2": PASSWORD}
RESET = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def log_in(client, password, username="lead"):
    return client.post("/login/", {"username": username, "password": password}).status_code


def link(*args):
    out = StringIO()
    call_command("account_link", *args, stdout=out)
    return out.getvalue().strip().removeprefix("http://127.0.0.1:8000")


def test_the_setup_link_makes_the_operator_once(client, project):
    path = link()
    assert client.get("/setup/guess/").status_code == 404
    assert "sent to Wikidata" in client.get(path).text
    assert client.post(path, {"username": "lead", **NEW}).status_code == 302
    user = User.objects.get()
    assert user.is_staff and project.memberships.get(user=user).role == "lead"
    assert Installation.load().wikidata_contact == ""
    assert accounts.setup_token() is None
    assert Client().post(path, {"username": "editor1", **NEW}).status_code == 404
    with pytest.raises(CommandError, match="Set-up is done"):
        link()


def test_setup_keeps_a_good_contact_address_and_nothing_after_a_bad_one(client):
    form = {"username": "lead", **NEW}
    assert client.post(link(), form | {"contact": "nonsense"}).status_code == 200
    assert not User.objects.exists()
    client.post(link(), form | {"contact": "lead@example.org"})
    assert Installation.load().wikidata_contact == "lead@example.org"


def test_guessing_is_stopped_without_shutting_anyone_else_out(lead, editor):
    own, stranger = Client(), Client()
    assert log_in(own, "secret") == 302
    own.post("/logout/")
    assert {log_in(stranger, "guess") for _ in range(throttle.LIMIT)} == {200}
    assert log_in(stranger, "secret") == 429
    assert log_in(own, "secret") == 302
    assert log_in(stranger, "secret") == 429
    assert log_in(stranger, "secret", "editor1") == 302
    Attempt.objects.update(at=timezone.now() - timedelta(minutes=throttle.WINDOW_MINUTES + 1))
    assert log_in(Client(), "secret") == 302


def test_only_the_operator_makes_reset_links_and_they_work_once(client, lead, editor):
    client.force_login(lead)
    ask = reverse("account-reset-link"), {"username": "editor1"}
    assert client.post(*ask).status_code == 403
    User.objects.filter(pk=lead.pk).update(is_staff=True)
    path = client.post(*ask, follow=True).context["secret"]
    _, secret = accounts.create_token(editor, "script")
    other = Client()
    assert other.post(other.get(path).url, RESET).status_code == 302
    assert log_in(Client(), PASSWORD, "editor1") == 302
    assert accounts.user_for_token(secret) is None
    assert "no longer works" in Client().get(path, follow=True).text
    assert link("editor1").startswith("/reset/")


def test_reset_by_mail_links_to_the_public_address(client, editor, settings, mailoutbox):
    User.objects.update(email="editor1@example.org")
    ask = "/reset/", {"email": "editor1@example.org"}
    assert client.post(*ask).status_code == 400 and not mailoutbox
    settings.DELICATE_EMAIL_URL, settings.DELICATE_URL = "smtp://mail", "http://edition.example"
    assert [client.post(*ask).status_code for _ in range(4)] == [302, 302, 302, 400]
    path = re.search(r"http://edition\.example(/reset/\S+)", mailoutbox[-1].body)[1]
    client.post(client.get(path).url, RESET)
    assert log_in(Client(), PASSWORD, "editor1") == 302


def test_changing_password_or_address_needs_the_password(client, editor):
    client.force_login(editor)
    for password, saved in [("guess", ""), ("secret", "editor1@example.org")]:
        client.post("/account/", {"email": "editor1@example.org", "password": password})
        client.post("/account/password/", {"old_password": password, **RESET})
        editor.refresh_from_db()
        assert (editor.email, editor.check_password(PASSWORD)) == (saved, bool(saved))


def test_a_token_is_shown_once_stored_hashed_and_revoked_by_its_owner(client, editor, lead):
    client.force_login(editor)
    secret = client.post("/account/tokens/", {"name": "script"}, follow=True).context["secret"]
    token = ApiToken.objects.get()
    assert secret not in client.get("/account/").text + str(vars(token))
    accounts.revoke_token(lead, token.pk)
    assert accounts.user_for_token(secret) == editor
    assert accounts.user_for_token(token.digest) is None
    client.post(reverse("account-revoke", args=[token.pk]))
    assert accounts.user_for_token(secret) is None


def test_an_invitation_admits_one_person_before_it_expires(client, project, lead):
    path = reverse("join", args=[members.invite(lead, project, "editor")[1]])
    assert client.post(path, {"username": "editor2", **NEW}).status_code == 302
    assert project.memberships.get(user__username="editor2").role == "editor"
    assert Client().post(path, {"username": "editor3", **NEW}).status_code == 404

    other = projects.create(lead, "Diaries")
    path = reverse("join", args=[members.invite(lead, other, "viewer")[1]])
    client.post(path)
    assert other.memberships.get(user__username="editor2").role == "viewer"

    path = reverse("join", args=[members.invite(lead, other, "viewer")[1]])
    Invitation.objects.update(expires_at=timezone.now())
    assert Client().get(path).status_code == 404


def test_a_project_keeps_a_lead_and_a_leaver_keeps_nothing(project, lead, editor):
    for change in (members.remove, lambda *args: members.set_role(*args, "editor")):
        with pytest.raises(DelicateError, match="needs a lead"):
            change(lead, project, "lead")
    project.documents.create(path="a.txt")
    assert members.assign(lead, project, project.documents.all(), "lead") == 1
    members.invite(lead, project, "lead")
    members.set_role(lead, project, "editor1", "lead")
    members.remove(editor, project, "lead")
    assert not Invitation.objects.exists()
    assert project.documents.get().assignee is None


def test_a_new_password_ends_the_tokens_and_links_of_the_old_one(client, editor):
    _, secret = accounts.create_token(editor, "script")
    client.force_login(editor)
    path = link("editor1")
    page = client.post("/account/password/", {"old_password": "secret", **RESET}, follow=True)
    assert "tokens are revoked" in page.text and accounts.user_for_token(secret) is None
    assert "no longer works" in Client().get(path, follow=True).text


def test_a_second_reset_link_ends_the_first_even_once_it_is_open(client, editor):
    opened = client.get(link("editor1")).url
    second = link("editor1")
    assert "no longer works" in client.post(opened, RESET).text
    assert client.post(client.get(second).url, RESET).status_code == 302


def test_a_reset_lets_a_locked_out_owner_in_from_any_browser(client, lead):
    own = Client()
    log_in(own, "secret")
    for browser in (own, client):
        assert [log_in(browser, "guess") for _ in range(throttle.LIMIT + 1)][-1] == 429
    own.post(own.get(link("lead")).url, RESET)
    assert log_in(own, PASSWORD) == log_in(Client(), PASSWORD) == 302


@pytest.mark.parametrize(
    "path, form, table",
    [
        ("/p/letters/team/invitations/", {"role": "editor"}, Invitation),
        ("/account/tokens/", {"name": "script"}, ApiToken),
        ("/account/reset-link/", {"username": "editor1"}, PasswordReset),
    ],
)
def test_reloading_a_secrets_page_makes_no_second(client, lead, editor, path, form, table):
    User.objects.filter(pk=lead.pk).update(is_staff=True)
    client.force_login(lead)
    page = client.post(path, form, follow=True)
    made, secret = list(table.objects.values()), page.context["secret"]
    assert page.request["REQUEST_METHOD"] == "GET" and secret in page.text
    again = client.get(page.request["PATH_INFO"], follow=True).text
    assert "shown only once" in again and secret not in again + str(dict(client.session))
    assert list(table.objects.values()) == made and len(made) == 1


def test_a_lead_is_told_what_a_demoted_member_held(client, project, lead, member):
    second = member("lead2", "lead")
    project.documents.create(path="a.txt", assignee=second)
    members.invite(second, project, "editor")
    client.force_login(lead)
    form = {"username": "lead2", "role": "viewer"}
    page = client.post("/p/letters/team/member/", form, follow=True).text
    assert "1 document assigned to lead2 now has no editor" in page
    assert "1 open invitation made by lead2 has ended" in page
