"""Runs passes for one account: the lock, the database, signing in, and how each pass ended."""

import hashlib
import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from msgspec import Struct

from imapspam.config import Account, Config
from imapspam.credentials import Credential, read_credential
from imapspam.errors import BusyError, ImapspamError, LoginRefusedError
from imapspam.imap.connection import Connection
from imapspam.imap.mailbox import Mailbox
from imapspam.language import Phrase
from imapspam.running.health import HOUR, LAST_SUCCESS, MINUTE, HealthFile, StoredText, pack, unpack
from imapspam.store.database import Database, Note, locked, open_database
from imapspam.store.records import DAY
from imapspam.sync.passes import Pass
from imapspam.sync.report import Progress, Report, no_progress
from imapspam.sync.schedule import has_run

FIRST_WAIT, LONGEST_WAIT = 15 * MINUTE, 6 * HOUR  # after a refused login


class Refusal(Struct):
    """A refused login, which is not repeated for a while unless the credential changes."""

    salt: str
    digest: str  # of the account and its secret
    time: float
    wait: float
    message: StoredText


REFUSAL: Note[Refusal | None] = Note("refusal", Refusal | None, None)
# How many passes running have lost their connection in a pipeline, and when the last one did.
_LOST_PIPELINES: Note[tuple[int, float]] = Note("lost_pipelines", tuple[int, float], (0, 0.0))


class Session:
    """One process's work on an account, over one connection."""

    def __init__(self, config: Config, account: Account, under_daemon: bool = False) -> None:
        self.config, self.account, self._under_daemon = config, account, under_daemon
        self.path = config.database(account)
        self.health = HealthFile(self.path)
        self.connection: Connection | None = None
        self.credential: Credential | None = None  # the last that was read, unless it was refused

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self.connection:
            self.connection.close()
            self.connection = None

    def run(self, report: Report, progress: Progress = no_progress) -> None:
        """Makes one pass and records how it ended. Every failure is raised as an ImapspamError.

        `report` is filled as the pass goes, so it tells what was done before a failure.
        """
        # The lock is held until the end is recorded, or others would take the pass for dead.
        with ExitStack() as lock:
            try:
                with expecting_anything():
                    lock.enter_context(locked(self.path, wait=0))
                    self._make_pass(report, progress)
            except BusyError:
                with self.health.editing() as health:
                    is_stuck = health.is_locked_out_for_long(time.time())
                if not is_stuck:
                    raise
                raise self.record_failure(_stuck()) from None
            except ImapspamError as error:
                self.record_failure(error)
                raise
            except KeyboardInterrupt:
                self.record_cancellation()
                raise
            with self.health.editing() as health:
                health.record_success(time.time(), not report.missing, self._daemon_period())

    def rehearse(self, report: Report, progress: Progress) -> None:
        with (
            expecting_anything(),
            open_database(self.path, "scratch") as database,
            self._new_pass(database, report, progress) as new_pass,
        ):
            new_pass.rehearse()

    @contextmanager
    def working(self, progress: Progress = no_progress) -> Iterator[Pass]:
        """Yields a pass for a command other than `run`, once no other is working on the account."""
        with locked(self.path), open_database(self.path) as database:
            if not has_run(database):
                raise ImapspamError(Phrase("no pass has run yet; run `imapspam run --once` first"))
            with self._new_pass(database, Report(), progress) as new_pass:
                yield new_pass

    def record_failure(self, error: ImapspamError) -> ImapspamError:
        with self.health.editing() as health:
            health.record_failure(time.time(), error, self._daemon_period())
        if self.credential and self.credential.is_token:  # its expiry may be the cause
            self.credential = None
        self.close()
        return error

    def record_cancellation(self) -> None:
        """A pass that the user has stopped is no failure."""
        with self.health.editing() as health:
            health.began_at = None

    def _daemon_period(self) -> float | None:
        return self.config.poll_seconds if self._under_daemon else None

    def _make_pass(self, report: Report, progress: Progress) -> None:
        with self.health.editing() as health:
            health.record_unfinished_pass()
            health.began_at = time.time()
        with open_database(self.path) as database:
            with self._new_pass(database, report, progress) as new_pass:
                # One death may have been the machine shutting down.
                new_pass.run(after_deaths=health.deaths > 1)
            LAST_SUCCESS.write(database, time.time())

    @contextmanager
    def _new_pass(self, database: Database, report: Report, progress: Progress) -> Iterator[Pass]:
        if not (self.connection and self.connection.is_alive()):
            self.close()
            self.connection = self._sign_in(database)
            forget_refusal(database)
        settings = self.config.filter_for(self.account)
        with _mailbox(self.connection, database) as mailbox:
            yield Pass(mailbox, database, self.account, settings, report, progress)

    def _sign_in(self, database: Database) -> Connection:
        """Connects, unless the same credential was refused too recently to try it again."""
        account, held, held_was_refused = self.account, self.credential, None
        # Asking a command or the keyring again may prompt the user. A file is simply read.
        if held and not held.has_expired and not account.secret_file:
            try:
                return Connection(account, held)
            except LoginRefusedError as error:
                held_was_refused = error
        self.credential = None
        # An OAuth token differs at every refresh, and the refresh itself may be what is refused.
        credential = None if account.oauth else read_credential(account)
        refusal = REFUSAL.read(database)
        if refusal and _digest(account, credential, refusal.salt) != refusal.digest:
            refusal = None
        if refusal and 0 <= time.time() - refusal.time < refusal.wait:
            raise LoginRefusedError(unpack(refusal.message))
        try:
            if held_was_refused and credential == held:
                raise held_was_refused
            self.credential = credential or read_credential(account)
            return Connection(account, self.credential)
        except LoginRefusedError as error:
            self.credential, salt = None, os.urandom(8).hex()
            wait = min(2 * refusal.wait, LONGEST_WAIT) if refusal else FIRST_WAIT
            digest = _digest(account, credential, salt)
            REFUSAL.write(database, Refusal(salt, digest, time.time(), wait, pack(error.message)))
            raise


@contextmanager
def _mailbox(connection: Connection, database: Database) -> Iterator[Mailbox]:
    """Sends no pipelines for a day to a server that keeps stalling or hanging up on them."""
    losses, latest = _LOST_PIPELINES.read(database)
    may_pipeline = losses < 2 or not 0 <= time.time() - latest < DAY  # one may be chance
    mailbox = Mailbox(connection, may_pipeline)
    try:
        yield mailbox
    finally:
        if mailbox.lost_a_pipeline:
            _LOST_PIPELINES.write(database, (losses + 1, time.time()))
    if losses and may_pipeline and not mailbox.lost_a_pipeline:
        _LOST_PIPELINES.write(database, _LOST_PIPELINES.default)


def forget_refusal(database: Database) -> None:
    if REFUSAL.read(database):
        REFUSAL.write(database, None)


@contextmanager
def expecting_anything() -> Iterator[None]:
    """Logs the traceback of any failure, and turns a fault of ours into an ImapspamError."""
    try:
        yield
    except Exception as error:
        logging.getLogger(__name__).debug("failed", exc_info=True)
        if isinstance(error, ImapspamError):
            raise
        # The error's own words are left out, since they could hold mail or a secret.
        raise ImapspamError(
            Phrase(
                "unexpected {kind}; please report it, with what `imapspam run --once --debug` says",
                kind=type(error).__name__,
            )
        ) from error


def _digest(account: Account, credential: Credential | None, salt: str) -> str:
    """Is slow and short: enough to notice a change, and too little to confirm a guess."""
    secret = credential.secret if credential else account.oauth
    text = f"{account.username} {account.host} {account.port} {secret}".encode(errors="replace")
    return hashlib.pbkdf2_hmac("sha256", text, salt.encode(), iterations=50_000, dklen=3).hex()


def _stuck() -> ImapspamError:
    return ImapspamError(
        Phrase("another imapspam has held this account for over an hour; end that process")
    )
