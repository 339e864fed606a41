"""Where our words go: the standard streams, a file if there are none, and `--debug`'s trace."""

import io
import logging
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from imapspam import private
from imapspam.cli.output import plain
from imapspam.config import places

MAX_LOG_BYTES = 1 << 20

# Other libraries' loggers stay silent, because theirs hold passwords and message bodies.
LOGGER = logging.getLogger("imapspam")


def prepare_streams() -> None:
    if sys.stdout is None or sys.stderr is None:  # as under Windows' pythonw
        file = io.BufferedWriter(_BoundedFile(places.default_log()))
        log = io.TextIOWrapper(file, "utf-8", line_buffering=True)
        sys.stdout, sys.stderr = sys.stdout or log, sys.stderr or log
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # cron's bare locale, or a Windows pipe, would otherwise garble Chinese subjects.
            encoding = (
                stream.encoding if stream.isatty() and stream.encoding != "ascii" else "utf-8"
            )
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


class _BoundedFile(io.RawIOBase):
    """Keeps one older file. It holds nothing open, since Windows cannot rename an open file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.name = str(path)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        with suppress(OSError):  # trouble with the log must not stop the filter
            private.make_folder(self._path.parent)
            self._path.touch(mode=0o600)  # it holds subjects
            with self._path.open("ab") as file:
                file.write(data)
                is_full = file.tell() > MAX_LOG_BYTES
            if is_full:
                self._path.replace(f"{self._path}.1")
                self._path.touch(mode=0o600)
        return len(data)


class _Trace(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # An exception's text may come from mail, so it must not steer the terminal.
        click.echo("\n".join(map(plain, self.format(record).split("\n"))), err=True)


_TRACE = _Trace()
_TRACE.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))


def _start_debugging(context: click.Context, option: click.Parameter, is_given: bool) -> None:
    if is_given:
        LOGGER.addHandler(_TRACE)
        LOGGER.setLevel(logging.DEBUG)


def stop_debugging() -> None:
    LOGGER.removeHandler(_TRACE)
    LOGGER.setLevel(logging.NOTSET)


DEBUG_OPTION = click.Option(
    ["--debug"],
    is_flag=True,
    expose_value=False,
    callback=_start_debugging,
    help="Print tracebacks and an IMAP trace without secrets or mail.",
)
