"""Spreads the reading of many messages over the cores."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

from imapspam.batches import in_batches

WORTH_A_PROCESS = 150  # messages
MAX_PROCESSES = 4
CHUNK_SIZE = 32

Spread = Callable[[Callable[[Sequence[Any]], list[Any]], Sequence[Any]], Iterator[Any]]


@contextmanager
def spreading(messages: int) -> Iterator[Spread]:
    """Yields a function that applies some work to chunks of items, and chains the results."""
    processes = min(os.cpu_count() or 1, messages // WORTH_A_PROCESS, MAX_PROCESSES)
    if processes < 2 or threading.active_count() > 1:  # forking beside threads can deadlock
        yield partial(_spread, map)
        return
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(processes, initializer=_follow_parent)
    try:
        yield partial(_spread, pool.map)
    finally:
        pool.shutdown(cancel_futures=True)


def _spread(apply: Callable[..., Iterator[Any]], work: Any, items: Sequence[Any]) -> Iterator[Any]:
    return chain.from_iterable(apply(work, in_batches(items, CHUNK_SIZE)))


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
