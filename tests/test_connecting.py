"""What a refused sign-in is taken to mean, whose certificates count, and the trace."""

import logging
import ssl

import certifi
import pytest

from imapspam.config import Account
from imapspam.credentials import Credential
from imapspam.errors import LoginRefusedError, ServerError
from imapspam.imap import connection
from imapspam.imap.connection import Connection
from tests.support.direct import account_of, mailbox_of
from tests.support.dovecot import PASSWORD
from tests.support.mail import good


@pytest.mark.parametrize(
    ("reply", "is_the_password"),
    [
        ("NO Server Unavailable. 15", False),
        ("NO [OVERQUOTA] Account exceeded command or bandwidth limits.", False),
        ("NO [UNAVAILABLE] The password database is down", False),
        ("BAD Request is throttled.", False),
        ("NO [AUTHENTICATIONFAILED] Please try again.", True),
        ("NO Login fail. The password is incorrect, or the system is busy.", True),
        ("NO LOGIN failed.", True),
    ],
)
def test_a_servers_own_trouble_is_not_a_wrong_password(new_box, reply, is_the_password):
    box = new_box()
    box.relay.before = lambda command: command.startswith("LOGIN") and reply
    with pytest.raises(ServerError) as caught:
        Connection(account_of(box), Credential(PASSWORD))
    assert isinstance(caught.value, LoginRefusedError) == is_the_password


def test_the_second_user_name_is_tried_once_and_then_kept(new_box, monkeypatch):
    box = new_box()
    monkeypatch.setattr(connection, "login_names", lambda address, host: ["short", address])
    box.relay.before = lambda command: command.startswith("LOGIN short") and "NO not you"
    signed_in = Connection(account_of(box), Credential(PASSWORD))
    box.relay.cut()
    assert not signed_in.is_alive()
    signed_in.reconnect()
    signed_in.close()
    assert (box.relay.count("LOGIN short"), box.relay.count("LOGIN")) == (1, 3)
    with pytest.raises(LoginRefusedError):
        Connection(account_of(box), Credential("wrong"))
    assert box.relay.count("LOGIN") == 5


@pytest.mark.parametrize("refused", ["LOGIN", ("LIST", "NAMESPACE", "EXAMINE")])
def test_outlook_with_imap_switched_off_says_so(new_box, refused):
    box = new_box("outlook")
    words = "BAD User is authenticated but not connected."
    box.relay.before = lambda command: command.startswith(refused) and words
    with pytest.raises(ServerError, match="switch IMAP on"), mailbox_of(box) as mailbox:
        mailbox.roles()


def test_certifi_is_trusted_only_where_python_has_no_roots(dovecot, monkeypatch, tmp_path):
    account = Account("me", host="127.0.0.1", port=dovecot.tls_port, security="tls")
    public_roots = certifi.where()
    monkeypatch.setattr(certifi, "where", lambda: str(dovecot.ca_file))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "none"))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none"))
    connection.probe(account)
    monkeypatch.setenv("SSL_CERT_FILE", public_roots)
    with pytest.raises(ServerError) as caught:
        connection.probe(account)
    assert isinstance(caught.value.__cause__, ssl.SSLCertVerificationError)


def test_the_trace_has_no_secret_content_or_control_character(new_box, caplog):
    box = new_box()
    box.user.deliver(good(1, body="confidential", Content_Type="image/png; name=confidential"))
    extra = b'* OK \x1b[2J\r\n* 1 FETCH (BODY[] "confidential")\r\nconfidential\r\n'
    box.relay.rewrite = lambda response: response + extra * (b" FETCH " in response)
    with caplog.at_level(logging.DEBUG, "imapspam.imap"):
        with mailbox_of(box) as mailbox:
            mailbox.open("INBOX")
            assert [batch.rows for batch in mailbox.bodies({1: 0}) if batch.rows]
        box.relay.before = lambda command: "LOGIN" in command and f"NO cannot parse {command}"
        with pytest.raises(ServerError):
            Connection(account_of(box), Credential(PASSWORD))
    trace = " ".join(caplog.messages)
    assert 'EXAMINE "INBOX"' in trace and "1 EXISTS" in trace and "BODYSTRUCTURE" in trace
    assert trace.isprintable() and "confidential" not in trace and PASSWORD not in trace
