"""Keeps a worker running for each account, and follows changes to the config."""

import ctypes
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, Protocol

from imapspam.config import Account, Config
from imapspam.errors import ImapspamError
from imapspam.running.lean_session import LeanSession
from imapspam.running.session import Session, expecting_anything
from imapspam.running.worker import Worker

CONFIG_CHECK_SECONDS = 1
SAVING_SECONDS = 0.3  # a config that changes again within this time is still being saved
SHUTDOWN_SECONDS = 3
M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES = -3, 32 << 10  # a setting of glibc's allocator, and its value

# Reads the config afresh, and returns it with those of its accounts that are to be filtered.
Load = Callable[[], tuple[Config, list[Account]]]


class Log(Protocol):
    """Tells the user what the daemon does."""

    def started(self, accounts: list[Account]) -> None: ...
    def reloaded(self, accounts: list[Account]) -> None: ...
    def kept_old_config(self, error: ImapspamError) -> None: ...
    def run_pass(self, session: Session) -> ImapspamError | None: ...


class Daemon:
    def __init__(self, config_path: Path, load: Load, log: Log) -> None:
        self._path, self._load, self._log = config_path, load, log
        self._content = self._read()
        self._config, self._accounts = load()
        self._workers: list[Worker] = []
        self._reloading = threading.Lock()

    def serve(self) -> NoReturn:
        """Ends the process, with status 0, on SIGTERM or Ctrl-C."""
        _never_keep_large_blocks()
        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # a skipped poll is no news
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            self._log.started(self._accounts)
            with self._reloading:
                self._arrange_workers()
            while True:
                time.sleep(CONFIG_CHECK_SECONDS)
                self._reload()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        for signing_out in [worker.stop() for worker in self._workers]:
            signing_out.join(max(deadline - time.monotonic(), 0))
        os._exit(0)  # a pass may be stuck on the network, and stopping one is always safe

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
        """An account whose own settings are unchanged keeps its worker and its connections."""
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
            Worker(LeanSession(self._config, account), self._log.run_pass, self._reload)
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


def _never_keep_large_blocks() -> None:
    """glibc would otherwise keep the megabytes that held mail on its way to a child."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES)
