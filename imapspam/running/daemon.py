"""`run`: schedules each account's passes, listens for changes, and follows the config.

The daemon reads no mail and opens no database. Each pass is a child process, as under cron.
"""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn, Protocol

from apscheduler.schedulers.background import BackgroundScheduler

from imapspam.config import Account, Config
from imapspam.errors import ImapspamError
from imapspam.imap.connection import Connection
from imapspam.imap.watching import Watcher
from imapspam.running.child import Child, Outcome
from imapspam.running.health import MINUTE
from imapspam.running.session import Session, expecting_anything

# With no sign of change, a pass still runs after this long. That costs fewer logins than our cron
# line does, and is soon enough that `status` never finds a pass overdue.
QUIET_SECONDS = 6 * MINUTE
LONGEST_IDLE_SECONDS = 4 * MINUTE  # routers forget a connection that is silent for longer
SAVING_SECONDS = 0.3  # a config that changes again within this time is still being saved
SHUTDOWN_SECONDS = 3

# Reads the config afresh, and returns it with those of its accounts that are to be filtered.
Load = Callable[[], tuple[Config, list[Account]]]


class Log(Protocol):
    """Tells the user what the daemon does."""

    def started(self, accounts: list[Account]) -> None: ...
    def reloaded(self, accounts: list[Account]) -> None: ...
    def kept_old_config(self, error: ImapspamError) -> None: ...
    def passed(self, outcome: Outcome) -> None: ...
    def child_died(self, session: Session, error: ImapspamError, is_first: bool) -> None: ...


class Daemon:
    def __init__(self, config_path: Path, load: Load, log: Log) -> None:
        self._path, self._load, self._log = config_path, load, log
        self._content = self._read()
        self._config, self._accounts = load()
        self._workers: list[Worker] = []
        self._reloading = threading.Lock()

    def serve(self) -> NoReturn:
        """Ends the process, with status 0, on SIGTERM or Ctrl-C."""
        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # a skipped poll is no news
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            self._log.started(self._accounts)
            with self._reloading:
                self._arrange_workers()
            while True:
                time.sleep(1)
                self._reload()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        for stopping in [worker.stop() for worker in self._workers]:
            stopping.join(max(deadline - time.monotonic(), 0))
        os._exit(0)  # a thread may be stuck on the network

    def _reload(self) -> None:
        with self._reloading, suppress(OSError):  # filtering goes on even if the log is full
            content = self._read()
            if content == self._content:
                return
            time.sleep(SAVING_SECONDS)
            if content != self._read():
                return
            self._content = content
            try:
                with expecting_anything():
                    self._config, self._accounts = self._load()
            except ImapspamError as error:
                self._log.kept_old_config(error)
                return
            self._arrange_workers()
            self._log.reloaded(self._accounts)

    def _arrange_workers(self) -> None:
        """An account whose own settings are unchanged keeps its worker and its connection."""
        kept = []
        for worker in self._workers:
            session = worker.session
            is_wanted = session.account in self._accounts
            if is_wanted and session.path == self._config.database(session.account):
                worker.reconfigure(self._config)
                kept.append(worker)
            else:
                worker.stop()
        added = [
            Worker(Session(self._config, account, under_daemon=True), self._log, self._reload)
            for account in self._accounts
            if all(worker.session.account != account for worker in kept)
        ]
        self._workers = kept + added
        for worker in added:
            worker.start()

    def _read(self) -> bytes | None:
        try:
            return self._path.read_bytes()
        except OSError:
            return None


class Worker:
    """Serves one account. The scheduler starts a pass when the listener has seen a change."""

    def __init__(self, session: Session, log: Log, reload: Callable[[], None]) -> None:
        """`reload` is called before each pass, and may stop the worker or change its config."""
        self.session, self._log, self._reload = session, log, reload
        self._stopped, self._last_pass_succeeded = threading.Event(), threading.Event()
        self._polling = threading.Lock()
        self._is_first = self._needs_pass = True
        self._last_start = 0.0
        self._backoff = 0.0  # the least time between the starts of passes, while they fail
        self._watcher, self._saw_a_change = Watcher(self._note_change), False
        self._left: dict[str, str] = {}  # as the last pass reported it
        self._child: Child | None = None
        self._listening: Connection | None = None
        # The local time zone may have a name that the library rejects.
        self._scheduler = BackgroundScheduler(timezone=UTC)
        self._job = self._scheduler.add_job(
            self._poll,
            "interval",
            seconds=session.config.poll_seconds,
            misfire_grace_time=None,  # run a poll that sleep made late
            coalesce=True,
            max_instances=2,  # one running and one waiting, so that no wake-up is lost
        )

    def start(self) -> None:
        self._scheduler.start()
        self._wake()
        threading.Thread(target=self._listen, daemon=True).start()

    def reconfigure(self, config: Config) -> None:
        self.session.config = config
        self._job.reschedule("interval", seconds=config.poll_seconds)
        self._wake()

    def stop(self) -> threading.Thread:
        """Ends the pass that has begun, which is always safe. Returns the thread that tidies up."""
        self._stopped.set()
        self._last_pass_succeeded.set()  # so that the listener stops waiting for it
        if self._child:
            self._child.terminate()
        stopping = threading.Thread(target=self._tidy_up, daemon=True)
        stopping.start()
        return stopping

    def _tidy_up(self) -> None:
        if self._scheduler.running:
            self._scheduler.shutdown()
        if self._listening:
            self._listening.drop()

    def _wake(self) -> None:
        self._needs_pass = True
        self._poll_now()

    def _note_change(self) -> None:
        self._saw_a_change = True
        self._poll_now()

    def _poll_now(self) -> None:
        with suppress(LookupError):  # the worker has stopped
            self._job.modify(next_run_time=datetime.now(UTC))

    def _poll(self) -> None:
        """Makes a pass if one is due."""
        with self._polling:
            self._reload()
            if self._saw_a_change:
                self._saw_a_change = False
                if not self._left or self._left != self._watcher.summaries:  # not just our moves
                    self._needs_pass = True
            # By the wall clock, which unlike the monotonic one goes on while a laptop sleeps.
            now, wait = time.time(), self._backoff if self._needs_pass else QUIET_SECONDS
            if self._stopped.is_set() or 0 <= now - self._last_start < wait:
                return
            self._needs_pass, self._last_start = False, now
            ending, period = self._make_pass(), self.session.config.poll_seconds
            if ending == "success":
                self._backoff = 0
                self._last_pass_succeeded.set()
            elif ending == "busy":
                self._stopped.wait(min(period, 5))
                self._wake()
            else:
                self._needs_pass = True
                self._last_pass_succeeded.clear()
                # A refused login has a back-off of its own, which ends when the secret changes.
                if ending == "failure":
                    self._backoff = min(max(2 * self._backoff, period / 2), QUIET_SECONDS)

    def _make_pass(self) -> str:
        """Returns the pass's ending, as in `Outcome`."""
        try:
            with expecting_anything():
                self._child = Child()
                outcome = self._child.make_pass(self.session, self._is_first)
        except ImapspamError as error:
            # A service manager signals all our processes at once, and the child may go first.
            if self._stopped.wait(0.5):
                self.session.record_cancellation()
            else:
                self.session.record_failure(error)
                self._log.child_died(self.session, error, self._is_first)
            outcome = Outcome("failure")
        self._left = outcome.left
        self._log.passed(outcome)
        self._is_first &= outcome.ending == "busy"
        return outcome.ending

    def _listen(self) -> None:
        """Connects only while passes succeed, so it shares their credential and their back-off."""
        pause = 1.0
        while self._last_pass_succeeded.wait() and not self._stopped.is_set():
            started = time.monotonic()
            if not self._watch():
                # A pass covers for the listener, renews the credential, or says what is wrong.
                self._last_pass_succeeded.clear()
                self._wake()
            lasted = time.monotonic() - started > self._idle_seconds()
            pause = 1 if lasted else min(2 * pause, max(self.session.config.poll_seconds, 1))
            self._stopped.wait(pause)

    def _watch(self) -> bool:
        """Watches for as long as one connection lasts. Returns whether it saw the folders."""
        account, credential = self.session.account, self.session.credential
        if not credential:
            return False
        has_looked = False
        try:
            with closing(Connection(account, credential)) as self._listening:
                while self._last_pass_succeeded.is_set() and not self._stopped.is_set():
                    self._watcher.look(self._listening)
                    has_looked = True
                    self._listening.idle(self._idle_seconds())
        except Exception:  # whatever went wrong, the passes go on
            logging.getLogger(__name__).debug("%s stopped listening", account.name, exc_info=True)
        return has_looked

    def _idle_seconds(self) -> float:
        return min(self.session.config.poll_seconds, LONGEST_IDLE_SECONDS)
