"""Finds the spam in an inbox before that inbox is learned as good mail."""

from collections.abc import Sequence

import numpy as np

from imapspam.scoring.document import Document
from imapspam.scoring.matrix import matrices
from imapspam.scoring.senders import History, weigh_senders
from imapspam.scoring.weighted import Tally

SUSPECT_MARGIN = 0.3
MAX_ROUNDS = 6
MIN_SPAM = 5  # with less to go by, nothing is clearly spam
MAX_SHARE = 0.75  # losing more of the inbox would mean that Junk is not what it seems


def suspects(spam: Sequence[Document], presumed_good: Sequence[Document]) -> set[int]:
    """Returns the indexes of presumed good mail that all the other messages call spam.

    Only plain frequencies are used: weights would let two copies of a spam vouch for each other.
    Each round's suspects are set aside, which exposes the rest of their campaign in the next.
    """
    if len(spam) < MIN_SPAM:
        return set()
    _, (junk, inbox) = matrices([[d] for d in spam], [[d] for d in presumed_good])
    in_spam = junk.counts()
    # A real firm's code or receipt reads just like its imitations in Junk.
    weights = weigh_senders([d.provenance for d in spam], [])
    discounts = np.array([weights.discount(d.provenance, History(), np.inf) for d in presumed_good])
    is_trusted = np.ones(len(presumed_good), bool)
    for _ in range(MAX_ROUNDS):
        tally = Tally(in_spam, inbox.counts(is_trusted), len(spam), int(is_trusted.sum()))
        scores = inbox.score_by_frequencies(tally.without_good(1, 1).frequencies())
        remaining = is_trusted & (scores - discounts <= SUSPECT_MARGIN)
        if np.array_equal(remaining, is_trusted) or (~remaining).mean() > MAX_SHARE:
            break
        is_trusted = remaining
    return set(np.flatnonzero(~is_trusted).tolist())
