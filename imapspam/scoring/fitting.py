"""Derives the weights and the threshold from a set of lessons, whatever their order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple
from zlib import crc32

import numpy as np

from imapspam.scoring import weighted
from imapspam.scoring.document import Document
from imapspam.scoring.matrix import Block, Mask, Matrix, matrices
from imapspam.scoring.senders import History, SenderWeights, weigh_senders
from imapspam.scoring.table import Run, distinct
from imapspam.scoring.threshold import Calibration, calibrate
from imapspam.scoring.verdict import Label
from imapspam.scoring.weighted import WEIGHT_UNIT, Counts, Floats, frequencies

CONTESTED_BELOW = -1.6
# The limit moves this far towards zero as the doubted lessons grow to this many.
MOST_STRICTNESS, MANY_DOUBTS = 0.8, 200
LEAST_TO_CONTEST = 5  # fewer spam lessons cannot tell what spam is like
SPAM_PER_ODDITY = 600  # about one real spam in this many reads like good mail
CONTEST_ROUNDS = 8
PASSES = 4
SPAM_BLOCKS_MEASURED = 8  # some 500 senders, which is plenty to find a quartile


class Standing(NamedTuple):
    """What a lesson adds to the model besides its counts."""

    step: float = 0.0  # times each token's strength, it is added to that token's weight
    is_contested: bool = False  # spam that the other lessons call good, which scoring leaves out
    is_slip: bool = False  # contested whatever it scores, and not held against its sender


SLIP = Standing(is_contested=True, is_slip=True)


class Fit(NamedTuple):
    standings: list[Standing]
    tokens: Run  # each token's weight, and the contested lessons that have it
    sender_weights: SenderWeights
    calibration: Calibration


def contested_below(document: Document, history: History, spam_lessons: int) -> float:
    """Returns the score under which a spam lesson is taken for a slip, or for `no more of this`."""
    if history.sends_good_mail(document.provenance):
        return 0.0
    if spam_lessons < LEAST_TO_CONTEST:
        return -np.inf
    return 0.0 if document.self_consistent else CONTESTED_BELOW


def fit(lessons: Sequence[tuple[Document, Label]], history: History) -> Fit:
    spam_senders, good_senders = _by_sender(lessons, "spam"), _by_sender(lessons, "ham")
    vocabulary, (spam, good) = matrices(
        *([[lessons[i][0] for i in own] for own in kind] for kind in (spam_senders, good_senders))
    )
    sender_weights = weigh_senders(
        [document.provenance for document in spam.documents],
        [document.provenance for document in good.documents],
    )
    fitter = _Fitter(spam, good, sender_weights)
    fitter.contest(history)
    fitter.train()
    standings = [Standing()] * len(lessons)
    is_contested = [*fitter.is_contested.tolist(), *[False] * len(good.documents)]
    for index, step, contested in zip(
        chain(*spam_senders, *good_senders), fitter.steps.tolist(), is_contested, strict=True
    ):
        standings[index] = Standing(step, contested)
    rows = np.stack([fitter.weights, spam.counts(fitter.is_contested)], axis=1)
    return Fit(standings, Run(vocabulary, rows), sender_weights, fitter.calibrate())


def _by_sender(lessons: Sequence[tuple[Document, Label]], label: Label) -> list[list[int]]:
    """Groups the indexes of one label's lessons, in an order that only their content decides."""
    digests = {i: crc32(item.packed_keys) for i, (item, its) in enumerate(lessons) if its == label}
    by_sender = defaultdict(list)
    for index in sorted(digests, key=lambda index: (digests[index], lessons[index][0].sender)):
        by_sender[lessons[index][0].sender or digests[index]].append(index)
    return list(by_sender.values())


class _Fitter:
    """Arrays with a value for every lesson hold those of the spam first."""

    def __init__(self, spam: Matrix, good: Matrix, sender_weights: SenderWeights) -> None:
        self._spam, self._good, self._sender_weights = spam, good, sender_weights
        self._spam_lessons, self._good_lessons = len(spam.documents), len(good.documents)
        self._in_good = good.counts(np.ones(self._good_lessons, bool))
        self._in_spam = spam.counts(np.ones(self._spam_lessons, bool))
        self.is_contested = np.zeros(self._spam_lessons, bool)
        self.steps = np.zeros(self._spam_lessons + self._good_lessons)
        self.weights = np.zeros(spam.vocabulary_size, np.int32)

    def contest(self, history: History) -> None:
        """Sets aside the spam that the other lessons call good, in rounds until none changes sides.

        Spam from a sender of good mail starts out aside, so that many wrong drags cannot vouch
        for each other.
        """
        documents, in_all_spam = self._spam.documents, self._in_spam.copy()
        limits = np.array([contested_below(d, history, len(documents)) for d in documents])
        doubted = np.array([history.sends_good_mail(d.provenance) for d in documents], bool)
        facts = [self._sender_weights.of_facts(document.provenance) for document in documents]
        self._set_aside(doubted)
        in_doubted, doubts = np.zeros_like(in_all_spam), 0
        for _ in range(CONTEST_ROUNDS):
            in_spam, spam = self._in_spam, self._spam_lessons
            in_good, good = self._in_good + in_doubted, self._good_lessons + doubts
            # A token must be in two other spam to count as spam's, since slips come in pairs.
            found = frequencies(_less(in_spam, 2), in_good, max(spam - 1, 0), good)
            scores = self._spam.score_by_frequencies(found)
            if doubted.any():
                own = min(doubts, 1)
                found = frequencies(_less(in_spam, 1), _less(in_good, own), spam, good - own)
                scores[doubted] = self._spam.score_by_frequencies(found, doubted)
            strictness = MOST_STRICTNESS * min(doubts / MANY_DOUBTS, 1) ** 0.5
            doubted = scores + facts < limits * (1 - strictness)
            is_stranger = limits < 0
            if np.count_nonzero(doubted & is_stranger) * SPAM_PER_ODDITY <= len(documents):
                doubted &= ~is_stranger
            if np.array_equal(doubted, self.is_contested) and doubts == doubted.sum():
                break
            self._set_aside(doubted)
            # From here on the doubted lessons speak as good mail, which exposes others like them.
            in_doubted, doubts = in_all_spam - self._in_spam, int(doubted.sum())

    def train(self) -> None:
        """Finds the smallest weights that make up for what the frequencies get wrong.

        This is a linear support vector machine, solved by coordinate descent on its dual.
        """
        both = (self._spam, self._good)
        documents = [*self._spam.documents, *self._good.documents]
        spam_scores = self._spam.score_by_frequencies(self._frequencies(without_spam=1))
        signs = np.repeat([1, -1], [len(spam_scores), self._good_lessons])
        good_scores = self._good.score_by_frequencies(self._frequencies(without_good=1))
        given = np.concatenate([spam_scores, good_scores])
        given += [self._sender_weights.of_facts(document.provenance) for document in documents]
        is_usable = np.concatenate([~self.is_contested, np.ones(self._good_lessons, bool)])
        order = np.argsort([crc32(document.packed_keys) for document in documents], kind="stable")
        rows = [*self._spam.rows(), *self._good.rows()]
        weights = np.zeros(len(self.weights))
        scores = given
        for done in range(PASSES):
            if done:
                scores = given + np.concatenate([m.score_by_weights(weights) for m in both])
            is_active = is_usable & ((signs * scores < weighted.WANTED_MARGIN) | (self.steps > 0))
            for index in order[is_active[order]].tolist():
                places, strengths, sizes, squared_length = rows[index]
                strength, own_weights = strengths.repeat(sizes), weights.take(places)
                margin = signs[index] * (given[index] + own_weights @ strength)
                step = weighted.next_step(self.steps[index], margin, squared_length)
                if step != self.steps[index]:
                    change = signs[index] * (step - self.steps[index])
                    weights.put(places, own_weights + change * strength)
                    self.steps[index] = step
        for matrix, steps in zip(both, self._signed_steps(), strict=True):
            for block in matrix.blocks:
                np.add.at(
                    self.weights, block.places, block.layout.weight_changes(steps[block.rows])
                )

    def calibrate(self) -> Calibration:
        no_history, weights = History(), self._sender_weights
        good = [
            [
                score
                - weights.discount(d.provenance, no_history, score)
                + weights.of_facts(d.provenance)
                for d, score in sender
            ]
            for block in self._good.blocks
            for sender in self._as_strangers(block, "ham")
        ]
        spam = [
            [score + weights.of_facts(document.provenance) for document, score in sender]
            for block in self._spam.blocks[:SPAM_BLOCKS_MEASURED]
            for sender in self._as_strangers(block, "spam")
        ]
        return calibrate(good, list(filter(None, spam)))

    def _as_strangers(self, block: Block, label: Label) -> Iterator[list[tuple[Document, float]]]:
        """Yields each sender's lessons, scored with all that this sender taught taken away."""
        layout, places = block.layout, block.places
        spam_steps, good_steps = self._signed_steps()
        steps = (spam_steps if label == "spam" else good_steps)[block.rows]
        counted = ~self.is_contested[block.rows] if label == "spam" else np.ones(len(steps), bool)
        lengths = layout.sizes.sum(axis=1)
        senders = np.arange(len(block.by_sender), dtype=np.uint32)
        senders = senders.repeat([len(documents) for documents in block.by_sender])
        _, pairs = distinct(
            (senders * len(self.weights)).repeat(lengths) + places.astype(np.uint32)
        )

        def by_own_sender(values: Counts | Mask) -> Counts:
            return np.bincount(pairs, values).take(pairs)

        in_own = by_own_sender(counted.repeat(lengths))
        own_lessons = np.bincount(senders, counted).take(senders).repeat(lengths)
        in_spam, in_good = self._in_spam.take(places), self._in_good.take(places)
        spam, good = self._spam_lessons, self._good_lessons
        if label == "spam":
            found = frequencies(in_spam - in_own, in_good, spam - own_lessons, good)
        else:
            found = frequencies(in_spam, in_good - in_own, spam, good - own_lessons)
        weights = self.weights.take(places) - by_own_sender(layout.weight_changes(steps))
        scores = layout.score_by_frequencies(found) + layout.score_by_weights(weights / WEIGHT_UNIT)
        results = zip(scores.tolist(), counted.tolist(), strict=True)
        for documents in block.by_sender:
            own = zip(documents, islice(results, len(documents)), strict=True)
            yield [(document, score) for document, (score, is_counted) in own if is_counted]

    def _set_aside(self, doubted: Mask) -> None:
        self._in_spam += self._spam.counts(self.is_contested & ~doubted)
        self._in_spam -= self._spam.counts(doubted & ~self.is_contested)
        self.is_contested = doubted
        self._spam_lessons = int(np.count_nonzero(~doubted))

    def _frequencies(self, without_spam: int = 0, without_good: int = 0) -> weighted.Frequencies:
        """Returns the frequencies as a lesson that has a token sees them without itself."""
        return frequencies(
            _less(self._in_spam, without_spam),
            _less(self._in_good, without_good),
            max(self._spam_lessons - without_spam, 0),
            max(self._good_lessons - without_good, 0),
        )

    def _signed_steps(self) -> tuple[Floats, Floats]:
        spam_steps, good_steps = np.split(self.steps, [len(self.is_contested)])
        return spam_steps, -good_steps


def _less(counts: Counts, lessons: int) -> Counts:
    remaining: Counts = np.maximum(counts - lessons, 0)
    return remaining
