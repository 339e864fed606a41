"""Finds the spam lessons that the other lessons call good.

People drag mail to Junk by accident, or to mean "no more of this". Learned as spam, such mail
would make their ordinary mail look like spam.
"""

import math

import numpy as np

from imapspam.scoring.document import Document
from imapspam.scoring.matrix import Mask, Matrix
from imapspam.scoring.senders import History, SenderWeights
from imapspam.scoring.weighted import Floats, Tally

STRANGERS_LIMIT = -1.6
# That limit moves this share of the way to zero as the doubted lessons grow to this many.
MOST_STRICTNESS, MANY_DOUBTS = 0.8, 200
LEAST_TO_CONTEST = 5  # fewer spam lessons cannot tell what spam is like
SPAM_PER_ODDITY = 600  # about one real spam in this many reads like good mail
MAX_ROUNDS = 8


def contested_below(document: Document, history: History, spam_lessons: int) -> float:
    """Returns the score by the other lessons under which a spam lesson is set aside."""
    if history.sends_good_mail(document.provenance):
        return 0.0
    if spam_lessons < LEAST_TO_CONTEST:
        return -math.inf
    return 0.0 if document.self_consistent else STRANGERS_LIMIT


def contest(spam: Matrix, everything: Tally, history: History, weights: SenderWeights) -> Mask:
    """Marks the spam that is to be set aside. It goes in rounds, until none changes sides."""
    documents = spam.documents
    limits = np.array([contested_below(item, history, len(documents)) for item in documents])
    is_stranger = limits < 0
    by_facts = [weights.of_facts(document.provenance) for document in documents]
    # Spam from a sender of good mail starts out doubted, so that wrong drags cannot vouch for
    # each other.
    doubted = np.array([history.sends_good_mail(item.provenance) for item in documents], bool)
    for done in range(MAX_ROUNDS):
        # Once a score has confirmed the doubts, those lessons speak as good mail, which exposes
        # others like them.
        as_good = int(doubted.sum()) if done else 0
        scores = _scores(spam, everything, doubted, as_good) + by_facts
        strictness = MOST_STRICTNESS * math.sqrt(min(as_good / MANY_DOUBTS, 1))
        found: Mask = scores < limits * (1 - strictness)
        if np.count_nonzero(found & is_stranger) * SPAM_PER_ODDITY <= len(documents):
            found &= ~is_stranger
        if np.array_equal(found, doubted) and as_good == found.sum():
            break
        doubted = found
    return doubted


def _scores(spam: Matrix, everything: Tally, doubted: Mask, as_good: int) -> Floats:
    """Scores each spam without itself and without one other, since slips come in pairs."""
    in_doubted = spam.counts(doubted)
    tally = everything.without_spam(in_doubted, int(doubted.sum()))
    if as_good:
        tally = tally._replace(in_good=tally.in_good + in_doubted, good=tally.good + as_good)
    scores = spam.score_by_frequencies(tally.without_spam(2, 1).frequencies())
    if doubted.any():
        others = tally.without_good(1, 1) if as_good else tally
        scores[doubted] = spam.score_by_frequencies(
            others.without_spam(1, 0).frequencies(), doubted
        )
    return scores
