"""Turns messages into documents, for files and for IMAP alike, on several cores."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from imapspam.batches import BATCH_SIZE, in_batches
from imapspam.scoring.document import Document, make_documents
from imapspam.scoring.verdict import Method
from imapspam.text.headers import split_message
from imapspam.text.identity import identity_of

WORTH_A_PROCESS = 150  # messages
MAX_PROCESSES = 4
# Large chunks cost less to hand over, but a worker may be left to finish one alone.
SMALL_CHUNK, LARGE_CHUNK = 16, 64
_SAMPLE = b"Subject: the news\r\nContent-Type: text/html\r\n\r\n<p>This is all of it.</p>"

Spread = Callable[[Callable[[Sequence[Any]], list[Any]], Sequence[Any]], Iterator[Any]]
_Source = TypeVar("_Source")


class Loaded(NamedTuple):
    document: Document
    identity: str = ""


def load(
    messages: Sequence[bytes], only_for: Method | None = None, identify: bool = False
) -> list[Loaded | None]:
    """Gives None for a message that cannot be read.

    With `only_for`, the documents hold just what that method scores by, and must not be stored.
    """
    from imapspam.text.tokens import tokenize_all  # a pass loads it while the mail is on its way

    try:
        parts = [split_message(raw) for raw in messages]
        tokens = tokenize_all(parts, count_words=only_for != "weighted", find_notices=not only_for)
        documents = make_documents(tokens)
        identities = [identity_of(*message) if identify else "" for message in parts]
    except Exception:  # anyone can send us anything, and no message may stop the others
        if len(messages) > 1:
            return [load([raw], only_for, identify)[0] for raw in messages]
        logging.getLogger(__name__).debug("cannot read a message", exc_info=True)
        return [None]
    return list(map(Loaded, documents, identities))


def warm_up() -> None:
    """Loads the parsers and word lists that most messages need, by reading a small one."""
    load([_SAMPLE])


@contextmanager
def loading(
    sources: Sequence[_Source], read: Callable[[_Source], bytes], only_for: Method | None = None
) -> Iterator[Iterator[list[Loaded]]]:
    """Yields batches, in order. A message that cannot be read comes as an empty document."""
    with spreading(len(sources)) as spread:
        loaded = spread(partial(_read_and_load, read=read, only_for=only_for), sources)
        yield iter(lambda: list(islice(loaded, BATCH_SIZE)), [])


@contextmanager
def spreading(messages: int) -> Iterator[Spread]:
    """Yields a function that applies some work to chunks of items, and chains the results."""
    processes = min(os.cpu_count() or 1, messages // WORTH_A_PROCESS, MAX_PROCESSES)
    if processes < 2 or threading.active_count() > 1:  # forking beside threads can deadlock
        yield partial(_spread, map)
        return
    from concurrent.futures import ProcessPoolExecutor  # the everyday pass can do without it

    # Where workers are not forked, they would start with the working folder on their path.
    safe_path = os.environ.get("PYTHONSAFEPATH", "")
    os.environ["PYTHONSAFEPATH"] = "1"
    pool = ProcessPoolExecutor(processes, initializer=_follow_parent)
    try:
        yield partial(_spread, pool.map)
    finally:
        pool.shutdown(cancel_futures=True)
        os.environ["PYTHONSAFEPATH"] = safe_path  # empty means unset


def _read_and_load(
    sources: Sequence[_Source], read: Callable[[_Source], bytes], only_for: Method | None
) -> list[Loaded]:
    messages = [read(source) for source in sources]
    found = load(messages, only_for, identify=only_for is None)
    return [loaded or _nothing() for loaded in found]


def _nothing() -> Loaded:
    [empty] = load([b""])
    assert empty
    return empty


def _spread(apply: Callable[..., Iterator[Any]], work: Any, items: Sequence[Any]) -> Iterator[Any]:
    size = LARGE_CHUNK if len(items) > BATCH_SIZE else SMALL_CHUNK
    return chain.from_iterable(apply(work, in_batches(items, size)))


def _follow_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends with it even if it is killed."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
