"""Calls a function in a process of its own, whose memory the system gets back when it ends.

The two processes exchange pickles over the child's standard input and output. `multiprocessing`
would leave a tracker process behind, a quarter of the size of the idle daemon.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, KeysView
from contextlib import suppress
from functools import cache
from typing import IO, Any, NamedTuple, Self, TypeVar

from imapspam import __version__
from imapspam.display import plain
from imapspam.errors import BusyError, ImapspamError
from imapspam.language import Phrase
from imapspam.running.health import HOUR
from imapspam.running.session import expecting_anything

LONGEST_LIFE = HOUR  # a child that is still working then is stuck
_START = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as child; child.main()"
_Result = TypeVar("_Result")


class _Request(NamedTuple):
    """Asks the parent to call a method of an object that it has lent."""

    handle: int
    method: str
    arguments: tuple[object, ...]
    options: dict[str, object]


class _Outcome(NamedTuple):
    value: Any = None
    error: Exception | None = None

    def result(self) -> Any:
        if self.error:
            raise self.error
        return self.value


class Lent:
    """Stands in the child for an object that stays in the parent, such as an open connection."""

    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __reduce__(self) -> tuple[type[Self], tuple[int]]:
        return type(self), (self._handle,)

    def __getattr__(self, name: str) -> Any:
        return self._ask("__getattribute__", name)

    def __call__(self, *arguments: object, **options: object) -> Any:
        # Generators and the keys of a dictionary cannot be pickled.
        listed = (list(a) if isinstance(a, Iterator | KeysView) else a for a in arguments)
        return self._ask("__call__", *listed, **options)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return self._ask("__next__")

    def _ask(self, method: str, /, *arguments: object, **options: object) -> Any:
        try:
            _send(_to_parent(), _Request(self._handle, method, arguments, options))
            outcome: _Outcome = pickle.load(sys.stdin.buffer)
        except (OSError, EOFError, pickle.UnpicklingError):
            os._exit(1)  # the parent has gone; an exception could be blamed on a message
        return outcome.result()


class _PlainLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(*map(plain, self.format(record).split("\n")), sep="\n", file=sys.stderr)


def in_child(work: Callable[..., _Result], *arguments: object, lend: object = None) -> _Result:
    """Returns or raises what `work(*arguments)` does. `Lent(0)` in the arguments means `lend`."""
    log_level = logging.getLogger("imapspam").getEffectiveLevel()
    child = subprocess.Popen(
        [sys.executable, "-c", _START, *sys.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    watchdog = threading.Timer(LONGEST_LIFE, child.kill)
    watchdog.start()
    outcome = None
    try:
        with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError), child:
            assert child.stdin and child.stdout
            if pickle.load(child.stdout) != __version__:
                raise ImapspamError(Phrase("imapspam has been upgraded; restart `imapspam run`"))
            _send(child.stdin, (work, arguments, log_level))
            outcome = _answer_requests(child.stdout, child.stdin, [lend])
    finally:
        watchdog.cancel()
    if outcome is None:
        raise _ended(child.wait())
    result: _Result = outcome.result()
    return result


def _answer_requests(requests: IO[bytes], answers: IO[bytes], lent: list[object]) -> _Outcome:
    while isinstance(message := pickle.load(requests), _Request):
        try:
            method = getattr(lent[message.handle], message.method)
            value = method(*message.arguments, **message.options)
        except Exception as error:
            _send(answers, _Outcome(error=error))
            continue
        if callable(value) or isinstance(value, Iterator):
            lent.append(value)
            value = Lent(len(lent) - 1)
        _send(answers, _Outcome(value))
    outcome: _Outcome = message
    return outcome


def _ended(status: int) -> ImapspamError:
    if status in (-signal.SIGTERM, -signal.SIGINT):  # a service is stopped with all its processes
        return BusyError(Phrase("the pass was interrupted"))
    return ImapspamError(
        Phrase(
            "the process that reads mail ended with status {status}; "
            "check that the machine has memory to spare",
            status=status,
        )
    )


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


@cache
def _to_parent() -> IO[bytes]:
    """Takes the pipe away from standard output, where a library that prints would garble it."""
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return pipe


def main() -> None:
    """Runs in the child."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    with suppress(BrokenPipeError, EOFError):
        _send(_to_parent(), __version__)
        work, arguments, log_level = pickle.load(sys.stdin.buffer)
        logging.getLogger("imapspam").setLevel(log_level)
        logging.getLogger("imapspam").addHandler(_PlainLog())
        try:
            with expecting_anything():
                outcome = _Outcome(work(*arguments))
        except ImapspamError as error:
            outcome = _Outcome(error=error)
        _send(_to_parent(), outcome)
    os._exit(0)  # the parent is waiting, and tidying up memory first would only take time
