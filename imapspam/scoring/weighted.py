"""The formulas of the default method. docs/scoring.md gives the reasons for them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imapspam.scoring.document import Document, Group
from imapspam.text.provenance import Provenance

Floats = NDArray[np.floating[Any]]
Counts = NDArray[np.number[Any]]

# Each group's say in a score, however many tokens it has.
SHARES = np.array([0.29, 0.28, 0.31, 0.12])
SMALL_GROUP = 15  # fewer tokens than this get less than the group's full say
SMOOTHING = 0.03
UNKNOWN_SAY = 0.6  # of a token in no lesson, beside a token in one

MAX_STEP = 4.0  # bounds what one lesson can add to the weights
# Credit keeps an established sender's mail. Weights for its wording would also keep its imitations.
MAX_ESTABLISHED_STEP = 2.0  # of a good lesson
LEAST_LENGTH = 1 / 3  # a nearly empty message is treated as having this squared length
WEIGHT_UNIT = 1 << 18  # weights are stored in fixed point, so that unlearning is exact

# An established sender's mail has this much taken off its score. Phishing copies such mail word
# for word, so the credit grows with the evidence, up to about what a copy scores.
LEAST_CREDIT, MOST_CREDIT, CREDIT_PER_EVIDENCE = 1.5, 4.0, 0.75


class Frequencies(NamedTuple):
    """What the counts alone say about some tokens."""

    log_ratio: Floats  # of the token's share of spam to its share of good mail
    rarity: Floats  # its say beside the other tokens of its group


class Tally(NamedTuple):
    """The lessons of each kind that have each of some tokens, and those of each kind in all."""

    in_spam: Counts
    in_good: Counts
    spam: int | Counts
    good: int | Counts

    def without_spam(self, from_tokens: int | Counts, lessons: int | Counts) -> "Tally":
        in_spam, spam = _less(self.in_spam, from_tokens), _less(self.spam, lessons)
        return Tally(in_spam, self.in_good, spam, self.good)

    def without_good(self, from_tokens: int | Counts, lessons: int | Counts) -> "Tally":
        in_good, good = _less(self.in_good, from_tokens), _less(self.good, lessons)
        return Tally(self.in_spam, in_good, self.spam, good)

    def frequencies(self) -> Frequencies:
        in_spam, in_good = self.in_spam.astype(np.float32), self.in_good.astype(np.float32)
        per_spam, per_good = 1 / np.float32(self.spam + 1), 1 / np.float32(self.good + 1)
        # The smaller class sets the floor, since absence from a few lessons is weak evidence.
        floor = SMOOTHING * (per_spam + per_good)
        log_ratio = np.log((in_spam * per_spam + floor) / (in_good * per_good + floor))
        seen = in_spam + in_good
        rarity = np.log(np.float32(self.spam + self.good + 2) / (seen + 1))
        rarity *= np.where(seen, np.float32(1), np.float32(UNKNOWN_SAY))
        return Frequencies(log_ratio, rarity)


def _less(counts: int | Counts, amounts: int | Counts) -> Counts:
    remaining: Counts = np.maximum(counts - amounts, 0)
    return remaining


class Layout:
    """Tells which document and group each token belongs to, when documents are laid end to end."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.sizes = np.array([document.sizes for document in documents]).reshape(-1, len(Group))
        self.strengths = np.sqrt(SHARES / np.maximum(self.sizes, SMALL_GROUP))  # of one token
        self.says = self.sizes * self.strengths**2
        sizes = self.sizes.ravel()
        self._is_filled = sizes > 0
        self._starts = (sizes.cumsum() - sizes)[self._is_filled]

    def sums(self, values: Counts) -> Floats:
        """Adds up one value for each token into one for each group of each document."""
        sums = np.zeros(self.sizes.size)
        sums[self._is_filled] = np.add.reduceat(values, self._starts)
        return sums.reshape(self.sizes.shape)

    def spread(self, values: Counts) -> Counts:
        """Repeats one value for each group of each document, to give one for each token."""
        return values.ravel().repeat(self.sizes.ravel())

    def say_per_rarity(self, rarity: Floats) -> Floats:
        says: Floats = self.says / np.where(self.sizes, self.sums(rarity), 1)
        return says

    def score_by_frequencies(self, found: Frequencies) -> Floats:
        by_group = self.sums(found.rarity * found.log_ratio) * self.say_per_rarity(found.rarity)
        scores: Floats = by_group.sum(axis=1)
        return scores

    def score_by_weights(self, weights: Counts) -> Floats:
        scores: Floats = (self.sums(weights) * self.strengths).sum(axis=1)
        return scores

    def squared_lengths(self) -> Floats:
        lengths: Floats = np.maximum(self.says.sum(axis=1), LEAST_LENGTH)
        return lengths

    def weight_changes(self, signed_steps: Floats) -> NDArray[np.int32]:
        """Returns what lessons add to each of their tokens' weights, in fixed point."""
        by_group = np.rint(self.strengths * (signed_steps[:, None] * WEIGHT_UNIT))
        return self.spread(by_group).astype(np.int32)


def largest_step(sender: Provenance, is_spam: bool) -> float:
    return MAX_ESTABLISHED_STEP if sender.established and not is_spam else MAX_STEP


def next_step(step: float, shortfall: float, squared_length: float, largest: float) -> float:
    """Returns the step that would make up what a lesson lacks of the margin, within bounds."""
    return min(max(step + shortfall / squared_length, 0.0), largest)


def credit(sender: Provenance, by_tokens: float = 0.0) -> float:
    """Returns what is taken off the score of a message's tokens for the sake of its sender."""
    if not sender.established:
        return 0.0
    short_of_a_copy = max(MOST_CREDIT - by_tokens, 0)
    return max(MOST_CREDIT - CREDIT_PER_EVIDENCE * short_of_a_copy, LEAST_CREDIT)
