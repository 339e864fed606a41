"""Keeps filtering: a scheduled pass for each account, brought forward by IDLE."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from imapspam.credentials import read_credential
from imapspam.errors import BusyError, ImapspamError, LoginRefusedError
from imapspam.imap.connection import Connection
from imapspam.imap.idle import watch_inbox
from imapspam.running.backoff import LONGEST_WAIT
from imapspam.running.session import Session
from imapspam.store.database import open_database
from imapspam.store.ledger import Ledger

LONGEST_PAUSE_SECONDS = 300
IDLE_RENEWAL_SECONDS = (2, 240)  # the poll interval, kept within these
SHUTDOWN_SECONDS = 3

RunPass = Callable[[Session], ImapspamError | None]


class Worker:
    """One account. `run_pass` reports its own failure before it returns it."""

    def __init__(self, session: Session, run_pass: RunPass) -> None:
        self.session = session
        self.busy = threading.Lock()
        self._run_pass = run_pass
        self._poll_seconds = session.config.poll_seconds
        self._succeeded = threading.Event()
        self._pause = 0.0
        self._failed_at = 0.0

    def poll(self) -> None:
        with self.busy:
            # By the wall clock, which unlike the monotonic one goes on while a laptop sleeps.
            if 0 <= time.time() - self._failed_at < self._pause:
                return
            started = time.time()
            error = self._run_pass(self.session)
            if error is None:
                self._pause = 0
                self._succeeded.set()
            elif not isinstance(error, BusyError):
                self._succeeded.clear()
                # A refused login has a back-off of its own, which ends when the secret changes.
                if not isinstance(error, LoginRefusedError):
                    longer = max(2 * self._pause, self._poll_seconds / 2)
                    self._failed_at, self._pause = started, min(longer, LONGEST_PAUSE_SECONDS)

    def listen(self, wake: Callable[[], None]) -> None:
        """Connects only after a good pass, so that it shares the passes' back-off."""
        shortest, longest = IDLE_RENEWAL_SECONDS
        renewal = min(max(self._poll_seconds, shortest), longest)
        account, pause = self.session.account, 1.0
        while self._succeeded.wait():
            polling = self.session.connection
            if polling and "IDLE" not in polling.capabilities:
                return
            self._succeeded.clear()
            started = time.monotonic()
            try:
                with closing(Connection(account, read_credential(account))) as connection:
                    _warm_up(self.session)
                    watch_inbox(connection, renewal, wake)
            except LoginRefusedError:
                pause = LONGEST_WAIT
            except Exception:  # the polls go on, and report whatever is wrong
                lasted = time.monotonic() - started > renewal
                pause = 1 if lasted else min(2 * pause, LONGEST_PAUSE_SECONDS)
            time.sleep(pause)
            wake()  # mail may have come unannounced


def serve(sessions: Sequence[Session], run_pass: RunPass, announce: Callable[[], None]) -> None:
    """Ends the process, with status 0, on SIGTERM or Ctrl-C."""
    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # a skipped poll is no news
    scheduler = BackgroundScheduler(
        timezone=UTC,  # the local zone may have a name that the library rejects
        executors={"default": ThreadPoolExecutor(2 * len(sessions))},
    )
    workers = [Worker(session, run_pass) for session in sessions]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        announce()
        for worker in workers:
            _schedule(scheduler, worker)
        scheduler.start()
        while True:
            time.sleep(3600)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if scheduler.running:
        scheduler.shutdown(wait=False)
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    for worker in workers:
        if not worker.busy.acquire(timeout=max(deadline - time.monotonic(), 0)):
            break
        worker.session.close()
    # A pass may be stuck on the network or queued behind its lock. Stopping one is always safe.
    os._exit(0)


def _schedule(scheduler: BackgroundScheduler, worker: Worker) -> None:
    job = scheduler.add_job(
        worker.poll,
        "interval",
        seconds=worker.session.config.poll_seconds,
        next_run_time=datetime.now(UTC),
        misfire_grace_time=None,  # run a poll that sleep made late
        coalesce=True,
        max_instances=2,  # one running and one waiting, so that no wake-up is lost
    )

    def wake() -> None:
        with suppress(LookupError):  # the scheduler has shut down
            job.modify(next_run_time=datetime.now(UTC))

    threading.Thread(target=worker.listen, args=(wake,), daemon=True).start()


def _warm_up(session: Session) -> None:
    """Load now what this mailbox's next message is likely to need."""
    import imapspam.sync.tasks  # noqa: F401
    from imapspam.text.tokens import tokenize

    with suppress(ImapspamError), open_database(session.path, "read") as database:
        tokenize(" ".join(Ledger(database).latest_subjects()).encode())
