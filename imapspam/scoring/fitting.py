"""Derives the weights and the threshold from a set of lessons, whatever their order."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple
from zlib import crc32

import numpy as np

from imapspam.scoring.contest import contest
from imapspam.scoring.document import Document
from imapspam.scoring.matrix import Mask, Matrix, matrices
from imapspam.scoring.senders import History, SenderWeights, weigh_senders
from imapspam.scoring.strangers import as_strangers
from imapspam.scoring.table import Run
from imapspam.scoring.threshold import Calibration, calibrate
from imapspam.scoring.verdict import Label
from imapspam.scoring.weighted import WANTED_MARGIN, Counts, Floats, Tally, next_step

PASSES = 4  # over the lessons; more change no verdicts to speak of
SPAM_BLOCKS_MEASURED = 8  # up to 500 senders, which is plenty to find quartiles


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


class _Kind(NamedTuple):
    """The lessons of one label."""

    label: Label
    matrix: Matrix
    is_counted: Mask
    signed_steps: Floats  # filled in by `_find_steps`


def fit(lessons: Sequence[tuple[Document, Label]], history: History) -> Fit:
    spam_order, good_order = _by_sender(lessons, "spam"), _by_sender(lessons, "ham")
    vocabulary, (spam_matrix, good_matrix) = matrices(
        *([[lessons[i][0] for i in own] for own in order] for order in (spam_order, good_order))
    )
    spam_count, good_count = len(spam_matrix.documents), len(good_matrix.documents)
    sender_weights = weigh_senders(
        [document.provenance for document in spam_matrix.documents],
        [document.provenance for document in good_matrix.documents],
    )
    tally = Tally(spam_matrix.counts(), good_matrix.counts(), spam_count, good_count)
    is_contested = contest(spam_matrix, tally, history, sender_weights)
    in_contested = spam_matrix.counts(is_contested)
    tally = tally.without_spam(in_contested, int(is_contested.sum()))

    spam = _Kind("spam", spam_matrix, ~is_contested, np.zeros(spam_count))
    good = _Kind("ham", good_matrix, np.ones(good_count, bool), np.zeros(good_count))
    _find_steps(spam, good, tally, sender_weights)
    weights = np.zeros(len(vocabulary), np.int32)
    standings = [Standing()] * len(lessons)
    for kind, order in ((spam, spam_order), (good, good_order)):
        for block in kind.matrix.blocks:
            changes = block.layout.weight_changes(kind.signed_steps[block.rows])
            np.add.at(weights, block.places, changes)
        found = map(Standing, np.abs(kind.signed_steps).tolist(), (~kind.is_counted).tolist())
        for index, standing in zip(chain.from_iterable(order), found, strict=True):
            standings[index] = standing
    tokens = Run(vocabulary, np.stack([weights, in_contested], axis=1))
    calibration = _measure(spam, good, tally, weights, sender_weights)
    return Fit(standings, tokens, sender_weights, calibration)


def _by_sender(lessons: Sequence[tuple[Document, Label]], label: Label) -> list[list[int]]:
    """Groups the indexes of one label's lessons, in an order that only their content decides."""
    in_order = sorted(
        (crc32(document.packed_keys), document.sender, document.provenance.facts, index)
        for index, (document, own_label) in enumerate(lessons)
        if own_label == label
    )
    groups = defaultdict(list)
    for digest, sender, _, index in in_order:
        groups[sender or digest].append(index)
    return list(groups.values())


def _find_steps(spam: _Kind, good: _Kind, tally: Tally, sender_weights: SenderWeights) -> None:
    """Finds the smallest weights that make up for what the frequencies and facts get wrong.

    This is a linear support vector machine, solved by coordinate descent on its dual.
    """
    documents = spam.matrix.documents + good.matrix.documents
    signs = np.repeat([1, -1], [len(spam.is_counted), len(good.is_counted)])
    is_counted = np.concatenate([spam.is_counted, good.is_counted])
    without_weights = np.concatenate(
        [
            spam.matrix.score_by_frequencies(tally.without_spam(1, 1).frequencies()),
            good.matrix.score_by_frequencies(tally.without_good(1, 1).frequencies()),
        ]
    )
    without_weights += [sender_weights.of_facts(document.provenance) for document in documents]
    order = np.argsort([crc32(document.packed_keys) for document in documents], kind="stable")
    rows = [*spam.matrix.rows(), *good.matrix.rows()]
    steps, weights = np.zeros(len(documents)), np.zeros(len(tally.in_spam))
    for _ in range(PASSES):
        scores = without_weights.copy()
        if steps.any():
            scores += np.concatenate([k.matrix.score_by_weights(weights) for k in (spam, good)])
        may_change = is_counted & ((signs * scores < WANTED_MARGIN) | (steps > 0))
        for index in order[may_change[order]].tolist():
            places, strengths, sizes, squared_length = rows[index]
            strength, own_weights = strengths.repeat(sizes), weights.take(places)
            margin = signs[index] * (without_weights[index] + own_weights @ strength)
            step = next_step(steps[index], margin, squared_length)
            weights.put(places, own_weights + signs[index] * (step - steps[index]) * strength)
            steps[index] = step
    spam.signed_steps[:], good.signed_steps[:] = np.split(signs * steps, [len(spam.is_counted)])


def _measure(
    spam: _Kind, good: _Kind, tally: Tally, weights: Counts, sender_weights: SenderWeights
) -> Calibration:
    def scored(kind: _Kind, most_blocks: int | None) -> list[list[tuple[Document, float]]]:
        senders: list[list[tuple[Document, float]]] = []
        for block in kind.matrix.blocks[:most_blocks]:
            steps, is_counted = kind.signed_steps[block.rows], kind.is_counted[block.rows]
            senders += as_strangers(block, kind.label, tally, weights, steps, is_counted)
        return senders

    def with_sender(document: Document, score: float) -> float:
        discount = sender_weights.discount(document.provenance, History(), score)
        return score - discount + sender_weights.of_facts(document.provenance)

    return calibrate(
        [[with_sender(*lesson) for lesson in own] for own in scored(good, None)],
        [[score for _, score in own] for own in scored(spam, SPAM_BLOCKS_MEASURED)],
        int(spam.is_counted.sum()),
    )
