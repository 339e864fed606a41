"""Connecting and signing in, and turning what can go wrong into our own errors."""

import imaplib
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from imapclient import IMAPClient, SocketTimeout
from imapclient.exceptions import LoginError

from imapspam import __version__
from imapspam.config import Account
from imapspam.credentials import Credential
from imapspam.errors import ConnectionLostError, LoginRefusedError, ServerError, UsageError
from imapspam.providers import login_name

CONNECT_SECONDS, READ_SECONDS, PROBE_SECONDS = 15, 45, 10

_NOT_THE_PASSWORD = re.compile(r"(?i)\[(UNAVAILABLE|INUSE|LIMIT|SERVERBUG)\]|throttl|too many")


class Connection:
    """A signed-in session. Never sends CLOSE or EXPUNGE, which destroy other deleted mail."""

    def __init__(self, account: Account, credential: Credential) -> None:
        self.account = account
        self.client: Any = _connect(account)
        try:
            with self.doing("sign in"):
                self._sign_in(credential)
                # Forget what was announced before login, when MOVE and more may be hidden.
                self.capabilities = {name.decode() for name in self.client.capabilities()}
                if "ID" in self.capabilities:  # NetEase refuses SELECT without it
                    with suppress(imaplib.IMAP4.error):
                        self.client.id_({"name": "imapspam", "version": __version__})
        except BaseException:
            self.drop()
            raise

    @contextmanager
    def doing(self, what: str, remedy: str = "it will be tried again") -> Iterator[None]:
        try:
            yield
        except (OSError, imaplib.IMAP4.abort) as error:
            self.drop()  # a late reply must never be taken for the next command's
            lost = ConnectionLostError(
                f"lost the connection to {self.account.host} ({_cause(error)}); check the network"
            )
            lost.timed_out = isinstance(error, TimeoutError)
            raise lost from error
        except imaplib.IMAP4.error as error:
            raise ServerError(
                f"{self.account.host} would not {what} ({error}); {remedy}"
            ) from error

    def is_alive(self) -> bool:
        try:
            with self.doing("answer"), self.impatient():
                self.client.noop()
        except ServerError:
            return False
        return True

    @contextmanager
    def impatient(self) -> Iterator[None]:
        self.client.socket().settimeout(PROBE_SECONDS)
        yield
        self.client.socket().settimeout(READ_SECONDS)

    def close(self) -> None:
        with suppress(OSError, ValueError, imaplib.IMAP4.error):
            self.client.socket().settimeout(2)
            self.client.logout()
        self.drop()

    def drop(self) -> None:
        _drop(self.client)

    def _sign_in(self, credential: Credential) -> None:
        account, secret = self.account, credential.secret
        user = login_name(account.username, account.host)
        offered = self.client._imap.capabilities
        simple = secret.isascii() and re.fullmatch(r"[\w@.+=/-]+", user, re.ASCII)
        self.client._imap.untagged_responses.pop("CAPABILITY", None)
        try:
            if credential.is_token:
                self.client.oauth2_login(user, secret)
            elif "AUTH=PLAIN" in offered and (not simple or "LOGINDISABLED" in offered):
                self.client.plain_login(user, secret)
            else:
                quoted = self.client._imap._quote(user)  # imaplib quotes only passwords
                self.client.login(user if simple else quoted, secret)
        except LoginError as error:
            if isinstance(error.__context__, imaplib.IMAP4.abort):
                raise imaplib.IMAP4.abort("closed during sign-in") from None
            answer = _answer(error, secret)
            if _NOT_THE_PASSWORD.search(answer):
                raise imaplib.IMAP4.error(answer) from None
            if secret != secret.strip():
                answer += ", and the secret starts or ends with a space"
            raise LoginRefusedError(
                f"{account.host} refused the login of {account.username} ({answer}); "
                "check the password (most providers want an app password) and run `imapspam login`"
            ) from None


def probe(account: Account) -> None:
    """Connect and verify the certificate without signing in."""
    _drop(_connect(account))


def _connect(account: Account) -> Any:
    context = None if account.security == "none" else _tls_context(account.ca_file)
    place = f"{account.host}:{account.port}"
    client = None
    try:
        client = IMAPClient(
            account.host,
            account.port,
            ssl=account.security == "tls",
            ssl_context=context,
            timeout=SocketTimeout(CONNECT_SECONDS, READ_SECONDS),
        )
        client._imap.debug = 0  # its trace holds message bodies
        client._imap._encoding = "utf-8"
        client.folder_encode = False  # one badly encoded name would fail the whole LIST
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if account.security == "starttls":
            client.starttls(context)
        return client
    except (OSError, UnicodeError, imaplib.IMAP4.error) as error:
        if client:
            _drop(client)
        if isinstance(error, ssl.SSLCertVerificationError):
            raise ServerError(
                f"the certificate of {place} is not trusted ({error.verify_message}), so no "
                "password was sent; check host, or set ca_file for a private CA"
            ) from error
        if client and isinstance(error, imaplib.IMAP4.error):
            raise ServerError(
                f"{place} does not offer STARTTLS, so no password was sent; "
                'try security = "tls" on port 993'
            ) from error
        raise ServerError(
            f"cannot connect to {place} ({_cause(error)}); check the network, host, port "
            "and security"
        ) from error


def _tls_context(ca_file: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            raise UsageError(
                f"cannot load ca_file {ca_file} ({_cause(error)}); it must be a PEM certificate"
            ) from None
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # home-made CAs rarely meet it
    return context


def _drop(client: Any) -> None:
    with suppress(OSError):
        client.shutdown()


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)


def _answer(error: LoginError, secret: str) -> str:
    """The server's words, without the secret if it echoed the command."""
    original = error.__context__ or error
    words = original.args[0] if original.args else ""
    text = words.decode(errors="replace") if isinstance(words, bytes) else str(words)
    return "the reply is withheld" if secret in text or " BAD " in text else text[:200]
