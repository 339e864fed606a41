"""Turns message files into documents, on every core when there are enough of them."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from imapspam.files.sources import Source, read_message
from imapspam.scoring.document import Document, make_document
from imapspam.scoring.model import BATCH_SIZE
from imapspam.store.lessons import in_batches
from imapspam.text.envelope import read_envelope
from imapspam.text.tokens import tokenize

CHUNK_SIZE = 50
WORTH_A_PROCESS = 150  # messages
MAX_PROCESSES = 8


class Loaded(NamedTuple):
    document: Document
    identity: str  # empty unless asked for


@contextmanager
def loading(
    sources: Sequence[Source], identities: bool = False
) -> Iterator[Iterator[list[Loaded]]]:
    """Batches in order. Enter this before starting threads or taking locks: workers may fork."""
    load = partial(_load, identities=identities)
    chunks = in_batches(sources, CHUNK_SIZE)
    processes = min(os.cpu_count() or 1, len(sources) // WORTH_A_PROCESS, MAX_PROCESSES)
    if processes < 2:
        yield _batches(map(load, chunks))
        return
    pool = ProcessPoolExecutor(processes, initializer=_follow_parent)
    try:
        yield _batches(pool.map(load, chunks))
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(chunks: Iterable[list[Loaded]]) -> Iterator[list[Loaded]]:
    loaded = chain.from_iterable(chunks)
    return iter(lambda: list(islice(loaded, BATCH_SIZE)), [])


def _load(sources: Sequence[Source], identities: bool) -> list[Loaded]:
    return [
        Loaded(make_document(tokenize(raw)), read_envelope(raw).identity if identities else "")
        for raw in map(read_message, sources)
    ]


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def end_with(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with, args=(multiprocessing.parent_process(),), daemon=True).start()
