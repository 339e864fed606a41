"""Turns message files into documents."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice

from imapspam.batches import BATCH_SIZE
from imapspam.files.sources import Source, read_message
from imapspam.loading import Loaded as Loaded
from imapspam.loading import load
from imapspam.scoring.document import make_document
from imapspam.scoring.verdict import Method
from imapspam.text.tokens import tokenize
from imapspam.workers import spreading


@contextmanager
def loading(
    sources: Sequence[Source], only_for: Method | None = None
) -> Iterator[Iterator[list[Loaded]]]:
    """Yields batches, in order. A message that cannot be read comes as an empty document.

    With `only_for`, the documents hold just what that method scores by, and must not be stored.
    """
    with spreading(len(sources)) as spread:
        loaded = spread(partial(_load_files, only_for=only_for), sources)
        yield iter(lambda: list(islice(loaded, BATCH_SIZE)), [])


def _load_files(sources: Sequence[Source], only_for: Method | None) -> list[Loaded]:
    messages = [read_message(source) for source in sources]
    found = load(messages, count_words=only_for != "weighted", identify=only_for is None)
    return [loaded or Loaded(make_document(tokenize(b""))) for loaded in found]
