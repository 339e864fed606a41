"""Turns message files into documents."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import NamedTuple

from imapspam.files.sources import Source, read_message
from imapspam.scoring.document import Document, make_documents
from imapspam.scoring.model import BATCH_SIZE
from imapspam.text.envelope import read_envelope
from imapspam.text.tokens import tokenize_all
from imapspam.workers import spreading


class Loaded(NamedTuple):
    document: Document
    identity: str  # empty unless asked for


@contextmanager
def loading(
    sources: Sequence[Source], identities: bool = False
) -> Iterator[Iterator[list[Loaded]]]:
    """Yields batches, in order."""
    with spreading(len(sources)) as spread:
        loaded = spread(partial(_load, identities=identities), sources)
        yield iter(lambda: list(islice(loaded, BATCH_SIZE)), [])


def _load(sources: Sequence[Source], identities: bool) -> list[Loaded]:
    messages = [read_message(source) for source in sources]
    documents = make_documents(tokenize_all(messages))
    names = [read_envelope(raw).identity if identities else "" for raw in messages]
    return list(map(Loaded, documents, names))
