"""Runs passes for one account: the lock, the database, the connection, and how each ended."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

from imapspam.config import Account, Config
from imapspam.credentials import Credential, read_credential
from imapspam.errors import BusyError, ImapspamError
from imapspam.imap.connection import Connection
from imapspam.imap.mailbox import Mailbox
from imapspam.language import Phrase
from imapspam.running.backoff import sign_in
from imapspam.running.health import LAST_SUCCESS
from imapspam.running.health_file import HealthFile
from imapspam.store.database import Database, locked, open_database
from imapspam.sync.report import Progress, Report, no_progress
from imapspam.sync.rounds import Pass
from imapspam.sync.schedule import has_run

_Result = TypeVar("_Result")


class Session:
    """Keeps its connection between passes, since providers throttle logins."""

    def __init__(self, config: Config, account: Account) -> None:
        self.config, self.account = config, account
        self.path = config.database(account)
        self.health = HealthFile(self.path)
        self.connection: Connection | None = None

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
        try:
            with expecting_anything():
                self._make_pass(report, progress)
        except BusyError:
            with self.health.editing() as health:
                is_stuck = health.is_locked_out_for_long(time.time())
            if not is_stuck:
                raise
            raise self._failed(_stuck()) from None
        except ImapspamError as error:
            self._failed(error)
            raise
        with self.health.editing() as health:
            health.record_success(time.time(), not report.missing, self._daemon_period())

    def rehearse(self, report: Report, progress: Progress) -> None:
        with expecting_anything(), open_database(self.path, "scratch") as database:
            self.start(database, report, progress).rehearse()

    @contextmanager
    def working(self, progress: Progress = no_progress) -> Iterator[Pass]:
        """Yields a pass for a command other than `run`, once no other is working on the account."""
        with locked(self.path), open_database(self.path) as database:
            if not has_run(database):
                raise ImapspamError(Phrase("no pass has run yet; run `imapspam run --once` first"))
            yield self.start(database, Report(), progress)

    def start(self, database: Database, report: Report, progress: Progress) -> Pass:
        mailbox = Mailbox(self._connected(database))
        return Pass(mailbox, database, self.account, self.config.filter, report, progress)

    def credential(self, account: Account) -> Credential:
        return read_credential(account)

    def do_heavy_work(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        """Calls a function that loads large libraries. The daemon does so in another process."""
        return work(*arguments)

    def _daemon_period(self) -> float | None:
        return None

    def _connected(self, database: Database) -> Connection:
        if not (self.connection and self.connection.is_alive()):
            self.close()
            self.connection = sign_in(database, self.account, self.credential)
        return self.connection

    def _make_pass(self, report: Report, progress: Progress) -> None:
        with passing(self.path) as database:
            self.start(database, report, progress).run()

    def _failed(self, error: ImapspamError) -> ImapspamError:
        with self.health.editing() as health:
            health.record_failure(time.time(), error, self._daemon_period())
        self.close()
        return error


@contextmanager
def passing(path: Path) -> Iterator[Database]:
    """Holds the database for one pass, and notes the time if the pass succeeds."""
    with locked(path, wait=0), open_database(path) as database:
        yield database
        LAST_SUCCESS.write(database, time.time())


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


def _stuck() -> ImapspamError:
    return ImapspamError(
        Phrase("another imapspam has held this account for over an hour; end that process")
    )
