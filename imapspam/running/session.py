"""Runs passes for one account: the lock, the database, the connection, and what went wrong."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from imapspam.config import Account, Config
from imapspam.errors import ConnectionLostError, ImapspamError, StoreError
from imapspam.imap.connection import Connection
from imapspam.imap.mailbox import Mailbox
from imapspam.running.backoff import sign_in
from imapspam.store.database import Database, locked, open_database
from imapspam.store.ledger import Ledger
from imapspam.store.records import DAY
from imapspam.sync.reader import MAX_STRIKES
from imapspam.sync.report import Progress, Report, no_progress
from imapspam.sync.rounds import Pass, unreadable_warning


class Session:
    """Keeps its connection between passes, since providers throttle logins."""

    def __init__(self, config: Config, account: Account) -> None:
        self.config, self.account = config, account
        self.path = config.database(account)
        self.connection: Connection | None = None

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self.connection:
            self.connection.close()
            self.connection = None

    def run(self, report: Report, progress: Progress = no_progress) -> None:
        """One pass. `report` is filled as it goes, so it tells what was done before a failure."""
        with locked(self.path, wait=0), open_database(self.path) as database:
            try:
                self._run_past_bad_messages(database, report, progress)
            except ImapspamError as error:
                if not isinstance(error, StoreError):
                    database.set_note("last_error", {"time": time.time(), "message": str(error)})
                raise
            database.set_note("last_success", time.time())

    def rehearse(self, report: Report, progress: Progress) -> None:
        with open_database(self.path, "scratch") as database:
            self.start(database, report, progress).rehearse()

    @contextmanager
    def working(self, progress: Progress = no_progress) -> Iterator[Pass]:
        """For commands other than `run`, which wait their turn."""
        with locked(self.path), open_database(self.path) as database:
            if database.note("last_pass") is None:
                raise ImapspamError("no pass has run yet; run `imapspam run --once` first")
            yield self.start(database, Report(), progress)

    def start(self, database: Database, report: Report, progress: Progress) -> Pass:
        if not (self.connection and self.connection.is_alive()):
            self.close()
            self.connection = sign_in(database, self.account, Connection)
        mailbox = Mailbox(self.connection, set(map(tuple, database.note("suspects", ()))))
        return Pass(mailbox, database, self.account, self.config.filter, report, progress)

    def is_news(self, condition: str) -> bool:
        """Whether a standing condition is due to be said: when it changes, or once a day."""
        with suppress(StoreError), open_database(self.path) as database:
            said, when = database.note("condition", ("", 0))
            if condition == said and (not condition or 0 <= time.time() - when < DAY):
                return False
            database.set_note("condition", (condition, time.time()))
        return bool(condition)

    def _run_past_bad_messages(
        self, database: Database, report: Report, progress: Progress
    ) -> None:
        """Some servers hang up on a message that they cannot send, every time."""
        for retries_left in reversed(range(2 * (MAX_STRIKES + 1))):
            try:
                self.start(database, report, progress).run()
            except ConnectionLostError as error:
                _blame(database, error.suspects, report)
                if not error.suspects or error.timed_out or not retries_left:
                    raise
            else:
                if database.note("suspects"):
                    database.set_note("suspects", [])
                return


def _blame(database: Database, suspects: tuple[tuple[str, int], ...], report: Report) -> None:
    if len(suspects) > 1:
        database.set_note("suspects", suspects)
    elif suspects:
        ledger = Ledger(database)
        strikes = ledger.strikes().get(suspects[0], 0) + 1
        ledger.set_strikes(*suspects[0], strikes)
        if strikes == MAX_STRIKES:
            report.warnings.append(unreadable_warning(*suspects[0]))
