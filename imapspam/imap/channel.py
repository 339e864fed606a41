"""The socket to the server. This is the only module that uses imapclient's private parts.

imapclient connects, signs in and idles. Our other commands bypass it, because it cannot
pipeline them, and because one reply that it cannot parse costs all the others.
"""

import imaplib
import itertools
import logging
import re
import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from imapclient import IMAPClient, SocketTimeout

from imapspam.config import Account
from imapspam.credentials import Credential
from imapspam.imap.wire import LITERAL, Reply, Response, printable, quoted, redacted
from imapspam.text.limits import MAX_RAW_BYTES

trace = logging.getLogger("imapspam.imap")

_LITERAL_SIZE = re.compile(rb"\{(\d{1,10})\}$")
# These end in free text, where a folder's name may look like the start of a literal.
_FREE_TEXT = re.compile(rb"(?i)\S+ (?:OK|NO|BAD|BYE)\b")
_TAGGED = re.compile(rb"(?is)(\S+) (OK|NO|BAD)\b ?(.*)")
_DISCARD_BYTES = 1 << 16


class _Greeted(imaplib.IMAP4):
    """Spares the first round trip where the server's greeting has listed its capabilities."""

    def capability(self) -> tuple[str, list[Any]]:
        is_first = not hasattr(self, "capabilities")  # after STARTTLS they must be asked again
        if is_first and (listed := self.untagged_responses.pop("CAPABILITY", None)):
            return "OK", listed
        return super().capability()


class _GreetedOverTLS(_Greeted, imaplib.IMAP4_SSL):
    pass


class _Client(IMAPClient):  # type: ignore[misc]
    def _create_IMAP4(self) -> imaplib.IMAP4:
        seconds = self._timeout.connect
        if self.ssl:
            return _GreetedOverTLS(
                self.host, self.port, ssl_context=self.ssl_context, timeout=seconds
            )
        return _Greeted(self.host, self.port, seconds)


class Channel:
    """Raises OSError or imaplib's errors, which `Connection` turns into ours."""

    def __init__(
        self, account: Account, context: ssl.SSLContext | None, timeout: SocketTimeout
    ) -> None:
        trace.debug("connecting to %s:%s (%s)", account.host, account.port, account.security)
        self.client: Any = _Client(
            account.host,
            account.port,
            ssl=account.security == "tls",
            ssl_context=context,
            timeout=timeout,
        )
        self._imap = self.client._imap
        self._imap.debug = 0  # imaplib's own trace is not redacted
        self._imap._encoding = "utf-8"
        self.unclaimed: list[Response] = []  # since the last reply; a hang-up leaves them here
        self._tags = (b"s%d" % number for number in itertools.count(1))
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def sign_in(self, user: str, credential: Credential) -> set[str]:
        """Returns the capabilities, of which servers hide some until now."""
        offered, secret = self._imap.capabilities, credential.secret
        self._imap.untagged_responses.pop("CAPABILITY", None)
        is_plain_text = secret.isascii() and re.fullmatch(r"[\w@.+=/-]+", user, re.ASCII)
        trace.debug("> sign in as %a (the secret is withheld)", user)
        if credential.is_token:
            self.client.oauth2_login(user, secret)
        elif "AUTH=PLAIN" in offered and (not is_plain_text or "LOGINDISABLED" in offered):
            self.client.plain_login(user, secret)
        else:  # imaplib quotes only the password
            self.client.login(user if is_plain_text else quoted(user), secret)
        capabilities = {printable(name) for name in self.client.capabilities()}
        trace.debug("< signed in, with %s", " ".join(sorted(capabilities)))
        return capabilities

    def write(self, commands: Sequence[str]) -> list[bytes]:
        """Sends the commands in one write, and returns their tags."""
        lines = {next(self._tags): command.encode() for command in commands}
        for tag, line in lines.items():
            trace.debug("> %s %s", tag.decode(), printable(line))
        self._imap.send(b"".join(b"%s %s\r\n" % tagged for tagged in lines.items()))
        return list(lines)

    def read(self, tags: Sequence[bytes]) -> list[Reply]:
        """Waits for the reply to each of these commands."""
        replies: dict[bytes, Reply] = {}
        for response in self._responses():
            tagged = _TAGGED.match(response.text)
            if tagged and tagged[1] in tags:
                status, words = tagged[2].decode().upper(), printable(tagged[3])
                replies[tagged[1]], self.unclaimed = Reply(status, words, self.unclaimed), []
                if len(replies) == len(tags):
                    break
            else:
                self.unclaimed.append(response)
        return [replies[tag] for tag in tags]

    def wait_while_idle(self, seconds: float) -> None:
        """Returns once the server has news, or after that long.

        imapclient watches only the socket, so it misses news that came along with the answer to
        IDLE and is in the buffer already.
        """
        self.set_timeout(0)
        with suppress(OSError):  # nothing is waiting
            if self._imap.readline():
                return
        self.client.idle_check(seconds)

    def set_timeout(self, seconds: float) -> None:
        self.client.socket().settimeout(seconds)

    def drop(self) -> None:
        with suppress(OSError):
            self.client.shutdown()

    def _responses(self) -> Iterator[Response]:
        while True:
            line = self._line()
            text, literals = b"", []
            if not _FREE_TEXT.match(line):
                while line.endswith(b"}") and (size := _LITERAL_SIZE.search(line)):
                    text += line[: size.start()] + LITERAL
                    literals.append(self._literal(int(size[1])))
                    line = self._line()
            response = Response(text + line, literals)
            if trace.isEnabledFor(logging.DEBUG):
                trace.debug("< %s", redacted(response))
            if response.text[:5].upper() == b"* BYE":
                raise imaplib.IMAP4.abort(printable(response.text[6:]))
            yield response

    def _line(self) -> bytes:
        try:
            line: bytes = self._imap.readline()
        except imaplib.IMAP4.error as error:  # it is too long, and its rest is still to come
            raise imaplib.IMAP4.abort(error) from error
        if not line.endswith(b"\n"):
            raise imaplib.IMAP4.abort("EOF")
        return line.rstrip(b"\r\n").replace(LITERAL, b"?")

    def _literal(self, size: int) -> bytes:
        """Keeps no more than we would read of a message, however much the server sends."""
        kept = self._exactly(min(size, MAX_RAW_BYTES))
        for left in range(size - len(kept), 0, -_DISCARD_BYTES):
            self._exactly(min(left, _DISCARD_BYTES))
        return kept

    def _exactly(self, size: int) -> bytes:
        data: bytes = self._imap.read(size)
        # Reading on would not do: after a hang-up, the newest imaplib repeats its last bytes.
        if len(data) < size:
            raise imaplib.IMAP4.abort("EOF")
        return data
