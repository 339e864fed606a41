"""Finds the spam in an inbox before that inbox is learned as good mail."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from imapspam.scoring.document import Document
from imapspam.scoring.model import Batch, Model

SUSPECT_MARGIN = 0.3
MAX_ROUNDS = 6
MIN_SPAM = 5  # with less to go by, nothing is clearly spam


def suspects(spam: Sequence[Document], presumed_good: Sequence[Document]) -> set[int]:
    """Indexes of presumed good mail that all the other messages call spam.

    Only plain frequencies are used: weights would let two copies of a spam vouch for each other.
    Each round's suspects are set aside, which exposes the rest of their campaign in the next.
    """
    found: set[int] = set()
    if len(spam) < MIN_SPAM:
        return found
    without_words = partial(replace, words="", packed_occurrences=b"")  # they only cost memory here
    batch = Batch(Model(), [without_words(document) for document in (*presumed_good, *spam)])
    for index in range(len(batch.documents)):
        batch.count(index, "ham" if index < len(presumed_good) else "spam", 0, 1)
    for _ in range(MAX_ROUNDS):
        remaining = set(range(len(presumed_good))) - found
        new = {
            index
            for index in remaining
            if batch.score_without(index, ("ham", 0), "weighted", None).value > SUSPECT_MARGIN
        }
        # Losing most of the inbox would mean that Junk is not what it seems.
        if not new or len(found | new) > 0.75 * len(presumed_good):
            break
        for index in new:
            batch.count(index, "ham", 0, -1)
        found |= new
    return found
