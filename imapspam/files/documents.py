"""Turns message files into documents."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import NamedTuple

from imapspam.batches import BATCH_SIZE
from imapspam.files.sources import Source, read_message
from imapspam.scoring.document import Document, make_documents
from imapspam.scoring.verdict import Method
from imapspam.text.envelope import envelope_of
from imapspam.text.headers import split_message
from imapspam.text.tokens import tokenize_all
from imapspam.workers import spreading


class Loaded(NamedTuple):
    document: Document
    identity: str  # empty unless it is to be stored


@contextmanager
def loading(
    sources: Sequence[Source], only_for: Method | None = None
) -> Iterator[Iterator[list[Loaded]]]:
    """Yields batches, in order. Those that are `only_for` one method are not fit to be stored."""
    with spreading(len(sources)) as spread:
        loaded = spread(partial(_load, only_for=only_for), sources)
        yield iter(lambda: list(islice(loaded, BATCH_SIZE)), [])


def _load(sources: Sequence[Source], only_for: Method | None) -> list[Loaded]:
    messages = [split_message(read_message(source)) for source in sources]
    documents = make_documents(tokenize_all(messages, count_words=only_for != "weighted"))
    identities = ["" if only_for else envelope_of(*message).identity for message in messages]
    return list(map(Loaded, documents, identities))
