"""Connecting and signing in, and turning what can go wrong into our own errors."""

import imaplib
import os
import re
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from imapclient import SocketTimeout
from imapclient.exceptions import LoginError

from imapspam import __version__
from imapspam.config import Account
from imapspam.credentials import Credential
from imapspam.errors import ConnectionLostError, LoginRefusedError, ServerError, UsageError
from imapspam.imap.channel import Channel, trace
from imapspam.imap.wire import Reply, is_passing_trouble, printable
from imapspam.language import Phrase
from imapspam.providers import login_names

CONNECT_SECONDS, READ_SECONDS, PROBE_SECONDS, LOGOUT_SECONDS = 15, 45, 10, 2
MAX_ANSWER_CHARACTERS = 200

_ID = f'ID ("name" "imapspam" "version" "{__version__}")'
_SERVER_FAULT = re.compile(r"(?i)\[(UNAVAILABLE|INUSE|LIMIT|OVERQUOTA|SERVERBUG)\]")
# QQ answers a wrong password with a list of possible causes, a busy server among them.
_BLAMES_THE_SECRET = re.compile(r"(?i)\[AUTHENTICATIONFAILED\]|password|credential|密码")
# A server that cannot parse a sign-in may repeat it, with the secret escaped or in base64.
_ECHO = re.compile(r' BAD |LOGIN \S+ "|[A-Za-z0-9+/]{40}')
_IMAP_IS_OFF = "authenticated but not connected"  # Microsoft's words


class Connection:
    """A signed-in session. Never sends CLOSE or EXPUNGE, which destroy other deleted mail."""

    def __init__(self, account: Account, credential: Credential) -> None:
        self.account, self._credential = account, credential
        self._is_ended = False
        self._introduction: list[str] = []  # still to be sent, ahead of the next command
        self.chore: Callable[[], object] | None = None  # done while the next reply is on its way
        *first_tries, last_try = login_names(account.username, account.host)
        for user in first_tries:
            with suppress(LoginRefusedError):
                self._start(user)
                return
        self._start(last_try)

    def reconnect(self) -> None:
        """Replaces a connection that broke, but not one that we ended."""
        if self._is_ended:
            raise ServerError(Phrase("the connection to {host} is closed", host=self.account.host))
        self._start(self._user)

    def exchange(self, commands: Sequence[str]) -> list[Reply]:
        """Sends the commands in one write, and returns a reply for each."""
        with self.guarded():
            introduction, self._introduction = self._introduction, []
            if introduction and len(commands) == 1:  # the caller may be avoiding pipelines
                self.channel.read(self.channel.write([introduction.pop()]))
            tags = self.channel.write([*introduction, *commands])
        if chore := self.chore:
            self.chore = None
            chore()
        with self.guarded():
            replies = self.channel.read(tags)[len(introduction) :]
        # Once mail has been served, the same words mean that the server is shedding load.
        if not self._has_served and any(_IMAP_IS_OFF in reply.words for reply in replies):
            raise self._imap_is_off()
        self._has_served |= any(reply.ok for reply in replies)
        return replies

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turns the errors of the socket and of imapclient into ours."""
        try:
            yield
        except (OSError, imaplib.IMAP4.abort) as error:
            self.channel.drop()  # a late reply must never be taken for the next command's
            trace.debug("lost the connection (%s)", type(error).__name__)
            raise ConnectionLostError(
                Phrase(
                    "lost the connection to {host} ({cause}); check the network",
                    host=self.account.host,
                    cause=self._shown(_cause(error)),
                )
            ) from error
        except imaplib.IMAP4.error as error:
            if _IMAP_IS_OFF in str(error):
                raise self._imap_is_off() from error
            raise ServerError(
                Phrase(
                    "{host} refused a command ({answer}); it will be tried again",
                    host=self.account.host,
                    answer=self._shown(str(error)),
                )
            ) from error

    @contextmanager
    def impatient(self) -> Iterator[None]:
        with self.guarded():
            self.channel.set_timeout(PROBE_SECONDS)
        yield
        self.channel.set_timeout(READ_SECONDS)

    def is_alive(self) -> bool:
        try:
            with self.impatient():
                [reply] = self.exchange(["NOOP"])
        except ServerError:
            return False
        return reply.ok

    def idle(self, seconds: float) -> None:
        """Waits that long or, with IDLE, until the server has news of the open folder."""
        if "IDLE" not in self.capabilities:
            time.sleep(seconds)
            with self.impatient():  # the connection may have gone silent meanwhile
                self.exchange(["NOOP"])
            return
        trace.debug("> IDLE")
        with self.guarded():
            with self.impatient():
                self.channel.client.idle()
            self.channel.wait_while_idle(seconds)
            # Ending IDLE is the only way to notice a connection that has closed or gone silent.
            with self.impatient():
                self.channel.client.idle_done()

    def close(self) -> None:
        """Says goodbye without waiting for the answer, on which nothing depends."""
        with suppress(OSError):
            self.channel.set_timeout(LOGOUT_SECONDS)
            self.channel.write(["LOGOUT"])
        self.drop()

    def drop(self) -> None:
        """Ends the connection without a word. Another thread may call this to end IDLE."""
        self._is_ended = True
        self.channel.drop()

    def _start(self, user: str) -> None:
        self.channel, self._user, self._has_served = _connect(self.account), user, False
        try:
            with self.guarded():
                self.capabilities = self._sign_in()
        except BaseException:
            self.channel.drop()
            raise
        # NetEase refuses SELECT without it.
        self._introduction = [_ID] if "ID" in self.capabilities else []

    def _sign_in(self) -> set[str]:
        try:
            return self.channel.sign_in(self._user, self._credential)
        except LoginError as error:
            original = error.__context__ or error
            said = original.args[0] if original.args else ""
            answer = printable(said if isinstance(said, bytes) else str(said))
            trace.debug("< not signed in: %s", self._shown(answer))
            if isinstance(original, imaplib.IMAP4.abort):
                raise imaplib.IMAP4.abort(answer) from None
            raise self._login_error(answer) from None

    def _login_error(self, answer: str) -> ServerError:
        if _IMAP_IS_OFF in answer:
            return self._imap_is_off()
        host, secret, shown = self.account.host, self._credential.secret, self._shown(answer)
        if _SERVER_FAULT.search(answer) or (
            is_passing_trouble(answer) and not _BLAMES_THE_SECRET.search(answer)
        ):
            return ServerError(
                Phrase(
                    "{host} would not sign in ({answer}); it will be tried again",
                    host=host,
                    answer=shown,
                )
            )
        if self._credential.is_token:
            remedy = Phrase("check that the token is for this address, and run `imapspam login`")
        elif secret != secret.strip():
            remedy = Phrase("the secret starts or ends with a space, so check the password")
        else:
            remedy = Phrase(
                "check the password (most providers want an app password) and run `imapspam login`"
            )
        return LoginRefusedError(
            Phrase(
                "{host} refused the login of {username} ({answer}); {remedy}",
                host=host,
                username=self.account.username,
                answer=shown,
                remedy=remedy,
            )
        )

    def _imap_is_off(self) -> ServerError:
        return ServerError(
            Phrase(
                "{host} accepted the sign-in but will not open the mailbox (User is authenticated "
                "but not connected); switch IMAP on in Outlook under Settings > Mail > Forwarding "
                "and IMAP, and check that you signed in as {username}",
                host=self.account.host,
                username=self.account.username,
            )
        )

    def _shown(self, answer: str) -> str:
        """Returns the server's words, unless they may echo the secret in some form."""
        if printable(self._credential.secret) in answer or _ECHO.search(answer):
            return Phrase("the reply is withheld")
        return printable(answer[:MAX_ANSWER_CHARACTERS])


def probe(account: Account) -> None:
    """Connects and verifies the certificate without signing in."""
    _connect(account).drop()


def _connect(account: Account) -> Channel:
    context = None if account.security == "none" else _tls_context(account.ca_file)
    place = f"{account.host}:{account.port}"
    channel = None
    try:
        channel = Channel(account, context, SocketTimeout(CONNECT_SECONDS, READ_SECONDS))
        if account.security == "starttls":
            channel.client.starttls(context)
        return channel
    except (OSError, UnicodeError, imaplib.IMAP4.error) as error:
        if channel:
            channel.drop()
        if isinstance(error, ssl.SSLCertVerificationError):
            message = Phrase(
                "the certificate of {place} is not trusted ({cause}), so no password was sent; "
                "check host, or set ca_file for a private CA",
                place=place,
                cause=error.verify_message,
            )
        elif channel and isinstance(error, imaplib.IMAP4.error):
            message = Phrase(
                "{place} does not offer STARTTLS, so no password was sent; "
                'try security = "tls" on port 993',
                place=place,
            )
        else:
            message = Phrase(
                "cannot connect to {place} ({cause}); check the network, host, port and security",
                place=place,
                cause=_cause(error),
            )
        raise ServerError(message) from error


def _tls_context(ca_file: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    roots_folder = ssl.get_default_verify_paths().capath  # OpenSSL reads it only on demand
    if not context.cert_store_stats()["x509"] and not (roots_folder and os.listdir(roots_folder)):
        import certifi  # python.org's builds for macOS come with no root certificates

        context.load_verify_locations(certifi.where())
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            raise UsageError(
                Phrase(
                    "cannot load ca_file {path} ({cause}); it must be a PEM certificate",
                    path=ca_file,
                    cause=_cause(error),
                )
            ) from None
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # home-made CAs rarely meet it
    return context


def _cause(error: Exception) -> str:
    return printable(str(getattr(error, "strerror", None) or error))
