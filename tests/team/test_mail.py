"""Reset mail through a real SMTP server on this machine, with TLS and a login."""

import email.policy
import re
import runpy
import socket
import ssl
import subprocess
from contextlib import ExitStack
from urllib.parse import quote

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

import delicate_web.settings
from annotations.services.accounts import passwords
from tests.team.test_accounts import PASSWORD, RESET, log_in

LOGIN, SECRET = "edition@example.org", "p@ss/w#rd:100%"
CREDENTIALS = f"{quote(LOGIN, safe='')}:{quote(SECRET, safe='')}"


class Mailbox:
    def __init__(self):
        self.logins, self.messages, self.refusal = [], [], None

    def authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=self.logins[-1] == (LOGIN, SECRET), handled=False)

    async def handle_DATA(self, server, session, envelope):
        if not self.refusal:
            encrypted = server.transport.get_extra_info("ssl_object") is not None
            self.messages.append((envelope, encrypted))
        return self.refusal or "250 OK"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("mail") / "localhost.pem"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", path]
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", *key, *names, "-out", path], check=True)
    return path


@pytest.fixture
def configure(settings, monkeypatch):
    """Takes the mail settings from the real settings module, run with this address."""

    def apply(url):
        monkeypatch.setenv("DELICATE_EMAIL_URL", url)
        for name, value in runpy.run_path(delicate_web.settings.__file__).items():
            if "EMAIL" in name:
                setattr(settings, name, value)
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"

    return apply


@pytest.fixture
def server(certificate, configure, monkeypatch, editor):
    """Starts a server that speaks "starttls", "tls" or "plain", and points the settings at it."""
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    User.objects.update(email="editor1@example.org")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    ways = {
        "starttls": {"tls_context": context, "require_starttls": True, "auth_required": True},
        "tls": {"ssl_context": context, "auth_require_tls": False},
        "plain": {"auth_require_tls": False},
    }

    def start(way, prefix):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        box = Mailbox()
        smtp = Controller(box, "127.0.0.1", port, authenticator=box.authenticate, **ways[way])
        smtp.start()
        running.callback(smtp.stop)
        configure(f"{prefix}127.0.0.1:{port}")
        return box

    with ExitStack() as running:
        yield start


def ask(address="editor1@example.org"):
    return Client().post("/reset/", {"email": address}, follow=True)


def link_in(envelope):
    body = email.message_from_bytes(envelope.content, policy=email.policy.default).get_content()
    return re.search(r"/reset/\S+", body)[0]


@pytest.mark.parametrize(
    "way, prefix, sender",
    [
        ("starttls", f"smtp://{CREDENTIALS}@", LOGIN),
        ("tls", f"smtps://{CREDENTIALS}@", LOGIN),
        ("plain", "smtp://", "delicate@localhost"),
    ],
)
def test_the_mailed_link_sets_a_new_password(client, server, way, prefix, sender):
    box = server(way, prefix)
    ask()
    [(envelope, encrypted)] = box.messages
    assert (envelope.mail_from, envelope.rcpt_tos) == (sender, ["editor1@example.org"])
    assert (encrypted, box.logins) == ((False, []) if way == "plain" else (True, [(LOGIN, SECRET)]))
    client.post(client.get(link_in(envelope)).url, RESET)
    assert log_in(Client(), PASSWORD, "editor1") == 302


def test_the_password_goes_neither_in_clear_nor_to_an_untrusted_server(server, monkeypatch):
    in_clear = server("plain", f"smtp://{CREDENTIALS}@")
    ask()
    assert "STARTTLS" in passwords.undelivered().get().mail_error
    untrusted = server("starttls", f"smtp://{CREDENTIALS}@")
    monkeypatch.delenv("SSL_CERT_FILE")
    ask()
    assert "certificate verify failed" in passwords.undelivered().get().mail_error
    assert in_clear.logins == untrusted.logins == []


def test_a_wrong_login_is_reported_without_the_password(server):
    server("starttls", "smtp://edition:mistyped@")
    ask()
    error = passwords.undelivered().get().mail_error
    assert "535" in error and "mistyped" not in error


def test_the_operator_is_told_of_a_refused_mail_and_the_earlier_link_holds(client, server, member):
    box = server("starttls", f"smtp://{CREDENTIALS}@")
    ask()
    box.refusal = "550 Sender not allowed"
    told = [
        [str(m) for m in ask(to).context["messages"]] for to in ("editor1@example.org", "a@b.org")
    ]
    assert told[0] == told[1]
    assert Client().get(link_in(box.messages[0][0])).status_code == 302

    operator = member("operator", "viewer")
    User.objects.filter(pk=operator.pk).update(is_staff=True)
    client.force_login(operator)
    assert 'Waiting for you">1<' in client.get("/p/letters/history/").text
    assert "Sender not allowed" in client.get("/account/").text
    client.post("/account/reset-link/", {"username": "editor1"})
    assert "Sender not allowed" not in client.get("/account/").text


@pytest.mark.parametrize(
    "url",
    [
        "mail.example.org:587",
        "http://mail.example.org",
        "smtp://",
        "smtp://user@mail.example.org",
        "smtp://user:pass/word@mail.example.org",
        "smtp://user:12#34@mail.example.org",
        "smtp://mail.example.org?tls=1",
    ],
)
def test_a_malformed_address_is_refused_at_start(configure, url):
    with pytest.raises(ImproperlyConfigured, match="DELICATE_EMAIL_URL must look like"):
        configure(url)
