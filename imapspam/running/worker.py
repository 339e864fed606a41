"""One account of the daemon: a scheduled pass, which IDLE brings forward."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler

from imapspam.config import Config
from imapspam.errors import BusyError, ImapspamError, LoginRefusedError
from imapspam.imap.connection import Connection
from imapspam.imap.idle import watch_inbox
from imapspam.running.backoff import LONGEST_WAIT
from imapspam.running.session import Session

LONGEST_PAUSE_SECONDS = 300  # after failures
BUSY_RETRY_SECONDS = 5
IDLE_RENEWAL_SECONDS = (2, 240)  # the poll interval, kept within these

# Makes a pass and tells the user about it. Returns the failure, if there was one.
RunPass = Callable[[Session], ImapspamError | None]


class Worker:
    def __init__(self, session: Session, run_pass: RunPass, reload: Callable[[], None]) -> None:
        """`reload` is called before each pass, and may stop the worker or change its config."""
        self.session = session
        self._run_pass, self._reload = run_pass, reload
        self._busy = threading.Lock()
        self._stopped, self._may_listen = threading.Event(), threading.Event()
        self._listening: Connection | None = None
        self._pause = 0.0
        self._failed_at = 0.0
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
        self.wake()
        threading.Thread(target=self._listen, daemon=True).start()

    def wake(self, after_seconds: float = 0) -> None:
        with suppress(LookupError):  # the worker has stopped
            self._job.modify(next_run_time=datetime.now(UTC) + timedelta(seconds=after_seconds))

    def reconfigure(self, config: Config) -> None:
        self.session.config = config
        self._job.reschedule("interval", seconds=config.poll_seconds)
        self.wake()

    def stop(self) -> threading.Thread:
        """Returns the thread that signs out, once any pass that has begun is over."""
        self._stopped.set()
        self._may_listen.set()
        signing_out = threading.Thread(target=self._sign_out, daemon=True)
        signing_out.start()
        return signing_out

    def _sign_out(self) -> None:
        if self._scheduler.running:
            self._scheduler.shutdown()
        self.session.close()
        if self._listening:
            self._listening.drop()

    def _poll(self) -> None:
        with self._busy:
            self._reload()
            # By the wall clock, which unlike the monotonic one goes on while a laptop sleeps.
            started = time.time()
            if self._stopped.is_set() or 0 <= started - self._failed_at < self._pause:
                return
            error = self._run_pass(self.session)
            period = self.session.config.poll_seconds
            if error is None:
                self._pause = 0
                self._may_listen.set()
            elif isinstance(error, BusyError):
                self.wake(min(period, BUSY_RETRY_SECONDS))
            else:
                self._may_listen.clear()
                # A refused login has a back-off of its own, which ends when the secret changes.
                if not isinstance(error, LoginRefusedError):
                    longer = max(2 * self._pause, period / 2)
                    self._failed_at, self._pause = started, min(longer, LONGEST_PAUSE_SECONDS)

    def _listen(self) -> None:
        """Connects only after a good pass, so that it shares the passes' back-off."""
        shortest, longest = IDLE_RENEWAL_SECONDS
        account, pause = self.session.account, 1.0
        while not self._stopped.is_set():
            self._may_listen.wait()
            self._may_listen.clear()
            polling = self.session.connection
            if polling and "IDLE" not in polling.capabilities:
                return
            renewal = min(max(self.session.config.poll_seconds, shortest), longest)
            started = time.monotonic()
            try:
                self._watch(renewal)
            except LoginRefusedError:
                pause = LONGEST_WAIT
            except Exception:  # the polls go on, and report whatever is wrong
                logging.getLogger(__name__).debug("IDLE ended for %s", account.name, exc_info=True)
                lasted = time.monotonic() - started > renewal
                pause = 1 if lasted else min(2 * pause, LONGEST_PAUSE_SECONDS)
            self._stopped.wait(pause)
            self.wake()  # mail may have come unannounced

    def _watch(self, renewal: float) -> None:
        if self._stopped.is_set():
            return
        account = self.session.account
        with closing(Connection(account, self.session.credential(account))) as connection:
            self._listening = connection
            if not self._stopped.is_set():
                watch_inbox(connection, renewal, self.wake)
