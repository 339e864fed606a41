"""TLS, credentials, OAuth2, and keeping secrets secret."""

import logging
import sys
import threading
import time

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends import fail, null

from imapspam import credentials
from imapspam.imap import connection
from imapspam.providers import login_names
from tests.support.dovecot import PASSWORD
from tests.support.mail import spam
from tests.support.relay import Cut


class MemoryKeyring(KeyringBackend):
    priority = 1

    def __init__(self):
        self.secrets = {}

    def get_password(self, service, username):
        return self.secrets.get((service, username))

    def set_password(self, service, username, password):
        if len(password) > 1280:  # as on Windows
            raise OSError(1783, "The stub received bad data")
        self.secrets[service, username] = password

    def delete_password(self, service, username):
        del self.secrets[service, username]


@pytest.fixture
def memory_keyring():
    keyring.set_keyring(backend := MemoryKeyring())
    yield backend
    keyring.set_keyring(fail.Keyring())


def logins(box):
    return box.relay.count("LOGIN") + box.relay.count("AUTHENTICATE")


@pytest.mark.parametrize("security", ["tls", "starttls"])
def test_only_a_verified_server_gets_the_password(new_box, dovecot, security):
    box = new_box()
    box.configure(security=security, port=dovecot.tls_port if security == "tls" else dovecot.port)
    for settings, cause in (
        ({}, "issuer"),
        ({"ca_file": str(dovecot.ca_file), "host": "localhost"}, "mismatch"),
    ):
        box.configure(**settings)
        outcome = box.cli("run", "--once")
        assert (
            outcome.status == 1 and cause in outcome.err and "no password was sent" in outcome.err
        )
    box.configure(host="127.0.0.1")
    box.train()


def test_a_server_without_starttls_gets_no_password(new_box):
    box = new_box("bare")
    box.configure(security="starttls")
    outcome = box.cli("run", "--once")
    assert outcome.status == 1 and "does not offer STARTTLS" in outcome.err and logins(box) == 0


@pytest.mark.parametrize("password", ["密码pässwörd", 'quote" back\\slash {3}'])
def test_unusual_passwords(new_box, dovecot, password):
    box = new_box()
    dovecot.set_password(user := f"other-{box.username}", password)
    (box.folder / "password").write_bytes(f"{password}\r\n".encode("utf-8-sig"))
    box.configure(username=user)
    assert "not moving mail yet" in box.once().out


def test_icloud_has_two_user_names():
    assert login_names("me@icloud.com", "imap.mail.me.com") == ["me", "me@icloud.com"]
    assert login_names("me@own.example", "imap.mail.me.com") == ["me@own.example"]


def test_a_secret_is_never_guessed_at(new_box, dovecot):
    box, password = new_box(), "ab~{cdEF~}9"
    dovecot.set_password(user := f"other-{box.username}", password)
    box.configure(username=user)
    for encoding in ("ascii", "utf-16"):
        (box.folder / "password").write_text(password, encoding)
        box.once()
    (box.folder / "password").write_text("密码", "gbk")
    assert "is not UTF-8 text" in box.cli("run", "--once").err
    box.configure(password_file=None, password_command=["echo", password])
    box.once()


def test_every_source_of_a_secret(new_box, monkeypatch):
    box = new_box()
    box.configure(password_file=None)
    read = [sys.executable, "-c", f"print(open({str(box.folder / 'password')!r}).read())"]
    monkeypatch.setenv("MAIL_PASSWORD", PASSWORD)
    for key, works, fails in (
        ("password_env", "MAIL_PASSWORD", "UNSET"),
        ("password_command", f"cat {box.folder}/password", "exit 3"),
        ("token_command", read, ["/no/such/program"]),
        ("password_file", "password", "missing"),
    ):
        box.configure(**{key: works})
        box.once()
        box.configure(**{key: fails})
        outcome = box.cli("run", "--once")
        assert outcome.status == 1 and outcome.err.count("\n") == 1
        box.configure(**{key: None})
    assert (logins(box), box.relay.count("AUTHENTICATE XOAUTH2")) == (4, 1)


def test_login_stores_a_working_password_in_the_keyring(new_box, memory_keyring):
    box = new_box()
    box.configure(password_file=None)
    assert "run `imapspam login`" in box.cli("run", "--once").err
    assert box.cli("login", stdin=b"wrong\n").status == 1 and not memory_keyring.secrets
    assert box.cli("login", stdin=f"{PASSWORD}\n".encode()).status == 0
    box.once()
    assert box.cli("login", "--to-file", stdin=PASSWORD.encode()).status == 0
    memory_keyring.secrets.clear()
    box.once()


@pytest.mark.parametrize("backend", [null.Keyring, fail.Keyring])
def test_login_falls_back_to_a_file(new_box, memory_keyring, backend):
    keyring.set_keyring(backend())
    box = new_box()
    box.configure(password_file=None)
    written = box.config.read_text()
    assert box.cli("login", stdin=b"wrong").status == 1 and box.config.read_text() == written
    outcome = box.cli("login", stdin=PASSWORD.encode())
    assert outcome.status == 0 and "the keyring" in outcome.err
    assert (box.folder / "state/secrets/mine").stat().st_mode & 0o777 == 0o600
    box.once()


def test_an_absent_or_locked_keyring_fails_with_the_remedy(new_box, memory_keyring, monkeypatch):
    box = new_box()
    box.configure(password_file=None)
    monkeypatch.setattr(credentials, "UNATTENDED_SECONDS", 0.1)
    memory_keyring.get_password = lambda *entry: threading.Event().wait()
    for backend in (memory_keyring, fail.Keyring()):
        keyring.set_keyring(backend)
        outcome = box.cli("run", "--once")
        assert outcome.status == 1 and "set password_file" in outcome.err


def test_a_refused_password_is_not_tried_again_until_it_changes(new_box, monkeypatch):
    box = new_box()
    (box.folder / "password").write_text("wrong")
    outcomes = [box.cli("run", "--once") for _ in range(3)]
    assert [(outcome.status, "refused the login" in outcome.err) for outcome in outcomes] == [
        (1, True),
        (1, False),
        (1, False),
    ]
    assert logins(box) == 1
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 90_000)
    assert "refused the login" in box.cli("run", "--once").err and logins(box) == 2
    (box.folder / "password").write_text(PASSWORD)
    box.once()
    assert "refused the login" in box.status()["last_error"]["message"]


@pytest.mark.parametrize("trouble", ["hang up", "NO [UNAVAILABLE] later"])
def test_trouble_during_login_is_no_refusal(new_box, trouble):
    def fail_login(command):
        if command.startswith("LOGIN") and trouble == "hang up":
            raise Cut
        return command.startswith("LOGIN") and trouble

    box = new_box()
    box.relay.before = fail_login
    assert box.cli("run", "--once").status == 1
    box.relay.before = lambda command: None
    box.once()


def test_a_silent_server_times_out(box, monkeypatch):
    monkeypatch.setattr(connection, "READ_SECONDS", 0.3)
    box.relay.before = lambda command: (
        command.startswith("EXAMINE") and setattr(box.relay.links[-1], "silent", True)
    )
    outcome = box.cli("run", "--once")
    assert outcome.status == 1 and "timed out" in outcome.err


def test_no_secret_or_body_reaches_a_log_or_the_database(new_box, caplog):
    box = new_box().fill()
    box.user.deliver(spam(1, body="cheap casino and a confidential sentence"), to="junk")
    caplog.set_level(logging.DEBUG)
    output = box.once().out
    box.relay.before = lambda command: command.startswith("LOGIN") and f"NO cannot parse {command}"
    output += box.cli("run", "--once").err
    everything = (output + caplog.text).encode() + box.database.read_bytes()
    assert b"refused the login" in everything and b"Logged in" in everything
    assert PASSWORD.encode() not in everything and "confidential" not in output + caplog.text


@pytest.mark.parametrize("token_file", ["tokens", ""])
@pytest.mark.parametrize("provider", ["microsoft", "google"])
def test_oauth_signs_in_and_refreshes_unattended(
    new_box, token_server, memory_keyring, monkeypatch, caplog, provider, token_file
):
    monkeypatch.setattr("webbrowser.open", token_server.browse)
    caplog.set_level(logging.DEBUG)
    box = new_box("outlook")
    urls = {"token_url": f"{token_server.url}/token", "sign_in_url": f"{token_server.url}/sign-in"}
    box.configure(
        password_file=None,
        oauth={"provider": provider, "client_id": "my-client", "token_file": token_file, **urls},
    )
    outcome = box.cli("login")
    assert (
        outcome.status == 0
        and ("ABCD" if provider == "microsoft" else "code_challenge") in outcome.out
    )
    box.train()
    refreshes, token_server.expires_in = token_server.refreshes, 3600
    box.run()
    assert token_server.refreshes - refreshes == (1 if token_file else 2)
    assert box.relay.count("AUTHENTICATE XOAUTH2") == logins(box)
    assert "refresh-" not in caplog.text and PASSWORD not in caplog.text
    if not token_file:
        token_server.refreshes = -1  # revoked
        assert "(invalid_grant)" in box.cli("run", "--once").err
        assert box.cli("login").status == 0
        box.once()


def with_microsoft(box, token_server):
    oauth = {"provider": "microsoft", "client_id": "my-client"}
    oauth |= {"token_url": f"{token_server.url}/token"}
    oauth |= {"sign_in_url": f"{token_server.url}/devicecode"}
    box.configure(password_file=None, oauth=oauth)
    return box


def test_a_long_token_fits_a_limited_keyring(new_box, token_server, memory_keyring):
    box, token_server.padding = with_microsoft(new_box("outlook"), token_server), "x" * 1500
    assert box.cli("login").status == 0
    entries = len(memory_keyring.secrets)
    box.once()
    box.once()
    assert token_server.refreshes == 2 and len(memory_keyring.secrets) == entries > 1


def test_a_blocked_code_is_explained_and_the_browser_works(new_box, token_server, monkeypatch):
    monkeypatch.setattr("webbrowser.open", token_server.browse)
    box = with_microsoft(new_box("outlook"), token_server)
    token_server.refusal = "AADSTS530035: Blocked by security defaults.\r\nTrace ID: 7"
    status, _, err = box.cli("login")
    assert status == 1 and "AADSTS530035: Blocked by security defaults;" in err
    assert "--browser" in err
    assert box.cli("login", "--browser").status == 0
    assert "/authorize?" in token_server.link and "localhost" in token_server.link
    box.once()  # from a file, since there is no keyring here
