"""Derives the weights from a set of lessons, whatever their order, and finds the doubtful ones."""

import math
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import chain
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from imapspam.batches import in_batches
from imapspam.scoring.document import Document, Keys
from imapspam.scoring.table import Places, Run, cut, distinct
from imapspam.scoring.verdict import Calibration, Label, calibrate, wanted_margin
from imapspam.scoring.weighted import (
    Counts,
    Floats,
    Frequencies,
    Layout,
    Tally,
    credit,
    largest_step,
    next_step,
)
from imapspam.text.provenance import Provenance, find_own_servers

Mask = NDArray[np.bool_]

DOCUMENTS_PER_BLOCK = 256  # so that a block stays in the processor's cache
PASSES = 4  # over the lessons; more change no verdicts to speak of
# Mail comes in campaigns and threads, whose members know each other by their rare tokens. New mail
# often has no such relatives. So a lesson is fitted with this many of its kind off each token.
RELATIVES = 3
# A good lesson is not pushed down for the words that it happens to share with this many spam.
CHANCE_SPAM = 1

CONTESTED_BELOW = -1.6  # wrong drags score about -2, and a new kind of spam rarely under -1
# The more wrong drags there are, the better they hide. So that limit moves this share of the way to
# zero as the contested lessons grow to this many.
MOST_STRICTNESS, MANY_DOUBTS = 0.8, 200
MAX_CONTESTS = 50  # rounds; a few are usual, but hundreds of wrong drags come out a few at a time
LEAST_WRAPPERS = 10  # fewer would teach only that invitations or attachments are spam
LEAST_SPAM = 5  # fewer spam lessons cannot tell what spam is like
SWAMPING_SPAM = 8  # lessons from an address for each good one, from which it sends no good mail

SUSPECT_MARGIN = 0.3
MAX_SCREENINGS = 8  # rounds
MOST_SUSPECTS = 0.75  # a greater share of the inbox would mean that Junk is not what it seems


class Standing(NamedTuple):
    """What a lesson adds to the model besides its counts."""

    step: float = 0.0  # times each token's strength, it is added to that token's weight
    is_contested: bool = False  # spam that the other lessons call good, which scoring leaves out


class Fit(NamedTuple):
    standings: list[Standing]
    tokens: Run  # each token's weight, and the contested lessons that have it
    calibration: Calibration
    own_servers: tuple[str, ...]


class Block(NamedTuple):
    """Some neighbouring documents of a matrix."""

    rows: slice  # their positions in the matrix
    layout: Layout
    places: Places  # of their tokens in the vocabulary


class Matrix:
    """The lessons of one label, with each token given as its place in a vocabulary."""

    def __init__(
        self, documents: Sequence[Document], blocks: list[Block], vocabulary_size: int
    ) -> None:
        self.blocks = blocks
        self.documents = documents
        self.vocabulary_size = vocabulary_size

    def counts(self, chosen: Mask | None = None) -> NDArray[np.int32]:
        """Returns how many of the chosen documents, or of all, have each token."""
        counts = np.zeros(self.vocabulary_size, np.int32)
        for block in self.blocks:
            if chosen is None:
                np.add.at(counts, block.places, np.int32(1))
            elif chosen[block.rows].any():
                is_chosen = chosen[block.rows].repeat(block.layout.sizes.sum(axis=1))
                np.add.at(counts, block.places[is_chosen], np.int32(1))
        return counts

    def score_by_frequencies(self, found: Frequencies, chosen: Mask | None = None) -> Floats:
        """Scores the chosen documents, or all of them."""
        pairs = np.stack(found, axis=1)  # side by side, so that one fetch from memory finds both
        scores = np.zeros(len(self.documents))
        for block in self.blocks:
            if chosen is None or chosen[block.rows].any():
                own = Frequencies(*pairs.take(block.places, axis=0).T)
                scores[block.rows] = block.layout.score_by_frequencies(own)
        return scores if chosen is None else scores[chosen]

    def rows(self) -> Iterator[tuple[Places, Floats, Counts, float]]:
        """Yields each document's places, group strengths, group sizes and squared length."""
        for block in self.blocks:
            layout = block.layout
            places = cut(block.places, layout.sizes.sum(axis=1).tolist())
            lengths = layout.squared_lengths().tolist()
            yield from zip(places, layout.strengths, layout.sizes, lengths, strict=True)


def fit(lessons: Sequence[tuple[Document, Label]], slips: Container[int] = ()) -> Fit:
    """The slips are the indexes of spam lessons that are contested whatever they score."""
    spam_order, good_order = _in_order(lessons, "spam"), _in_order(lessons, "ham")
    vocabulary, (spam, good) = _matrices(
        [lessons[index][0] for index in spam_order], [lessons[index][0] for index in good_order]
    )
    own_servers = _own_servers(good.documents)
    senders = [d.provenance.believing(own_servers) for d in (*spam.documents, *good.documents)]
    tally = Tally(spam.counts(), good.counts(), len(spam_order), len(good_order))
    limits = _limits(spam.documents, senders[: len(spam_order)], senders[len(spam_order) :])
    limits[[index in slips for index in spam_order]] = np.inf
    is_contested = _contest(spam, tally, limits)
    in_contested = spam.counts(is_contested)
    tally = tally.without_spam(in_contested, int(is_contested.sum()))
    steps, by_tokens = _find_steps(spam, good, tally, senders, is_contested)

    weights = np.zeros(len(vocabulary), np.int32)
    spam_steps, good_steps = np.split(steps, [len(spam_order)])
    for matrix, signed_steps in ((spam, spam_steps), (good, -good_steps)):
        for block in matrix.blocks:
            np.add.at(weights, block.places, block.layout.weight_changes(signed_steps[block.rows]))
    standings = [Standing()] * len(lessons)
    found = map(Standing, steps.tolist(), [*is_contested.tolist(), *[False] * len(good_order)])
    for index, standing in zip(spam_order + good_order, found, strict=True):
        standings[index] = standing
    good_scores = _final_scores(by_tokens, senders)[len(spam_order) :]
    spam_scores = by_tokens[: len(spam_order)][~is_contested]
    calibration = calibrate(spam_scores.tolist(), good_scores.tolist())
    tokens = Run(vocabulary, np.stack([weights, in_contested], axis=1))
    return Fit(standings, tokens, calibration, own_servers)


def suspects(spam: Sequence[Document], presumed_good: Sequence[Document]) -> set[int]:
    """Returns the indexes of presumed good mail that all the other messages call spam.

    Only plain frequencies are used: weights would let two copies of a spam vouch for each other.
    Each round's suspects are set aside, which exposes the rest of their campaign in the next.
    """
    if len(spam) < LEAST_SPAM:
        return set()
    _, (junk, inbox) = _matrices(spam, presumed_good)
    in_spam, own_servers = junk.counts(), _own_servers(presumed_good)
    senders = [document.provenance.believing(own_servers) for document in presumed_good]
    is_trusted = np.ones(len(presumed_good), bool)
    for _ in range(MAX_SCREENINGS):
        tally = Tally(in_spam, inbox.counts(is_trusted), len(spam), int(is_trusted.sum()))
        by_tokens = inbox.score_by_frequencies(tally.without_good(1, 1).frequencies())
        remaining = is_trusted & (_final_scores(by_tokens, senders) <= SUSPECT_MARGIN)
        if np.array_equal(remaining, is_trusted) or (~remaining).mean() > MOST_SUSPECTS:
            break
        is_trusted = remaining
    return set(np.flatnonzero(~is_trusted).tolist())


def _in_order(lessons: Sequence[tuple[Document, Label]], label: Label) -> list[int]:
    """Returns the indexes of one label's lessons, in an order that only their content decides."""
    ordered = sorted(
        (crc32(document.packed_keys), repr(document.provenance), index)
        for index, (document, own_label) in enumerate(lessons)
        if own_label == label
    )
    return [index for *_, index in ordered]


def _matrices(*kinds: Sequence[Document]) -> tuple[Keys, list[Matrix]]:
    """Takes each label's documents, and returns their joint vocabulary and their matrices."""
    blocks_by_kind: list[list[Block]] = []
    keys_by_block = []
    for documents in kinds:
        blocks_by_kind.append([])
        for number, some in enumerate(in_batches(documents, DOCUMENTS_PER_BLOCK)):
            keys, places = distinct(np.concatenate([document.keys for document in some]))
            start = number * DOCUMENTS_PER_BLOCK
            blocks_by_kind[-1].append(Block(slice(start, start + len(some)), Layout(some), places))
            keys_by_block.append(keys)
    vocabulary, places = distinct(np.concatenate([np.zeros(0, np.uint32), *keys_by_block]))
    places_by_block = cut(places, [len(keys) for keys in keys_by_block])
    for block, own in zip(chain.from_iterable(blocks_by_kind), places_by_block, strict=True):
        block.places[:] = own.take(block.places)
    pairs = zip(kinds, blocks_by_kind, strict=True)
    return vocabulary, [Matrix(documents, blocks, len(vocabulary)) for documents, blocks in pairs]


def _own_servers(good: Sequence[Document]) -> tuple[str, ...]:
    """The first edition of reading kept nothing of what a server reported."""
    return find_own_servers(document.provenance for document in good if document.reading > 1)


def _final_scores(by_tokens: Floats, senders: Sequence[Provenance]) -> Floats:
    scores: Floats = by_tokens - list(map(credit, senders, by_tokens.tolist()))
    return scores


def _limits(
    spam: Sequence[Document], senders: Sequence[Provenance], good: Sequence[Provenance]
) -> Floats:
    """Returns, for each spam lesson, the score under which it is contested."""
    in_spam, in_good = (Counter(s.address for s in kind if s.address) for kind in (senders, good))
    limits = np.full(len(senders), CONTESTED_BELOW if len(senders) >= LEAST_SPAM else -np.inf)
    for index, sender in enumerate(senders):
        dragged = in_spam[sender.address]
        is_mailing = sender.authenticated and sender.audience == "bulk" and dragged > 1
        # What is more often unwanted than spam is given the benefit of one good lesson.
        has_benefit = sender.established or is_mailing or spam[index].is_list_reply
        kept = max(in_good[sender.address], int(has_benefit))
        if dragged < SWAMPING_SPAM * kept:
            limits[index] = 0
    is_wrapper = np.array([document.is_wrapper for document in spam], bool)
    if is_wrapper.sum() < LEAST_WRAPPERS:
        limits[is_wrapper] = np.inf
    return limits


def _contest(spam: Matrix, everything: Tally, limits: Floats) -> Mask:
    """Marks the spam lessons that the other lessons call good, which are set aside.

    People drag mail to Junk by accident, or to mean "no more of this". Learned as spam, it would
    make their ordinary mail look like spam. This goes in rounds, until one repeats an earlier.
    """
    # What is more likely unwanted than spam starts out doubted, so that such lessons cannot vouch
    # for each other. Once a score confirms a doubt, that lesson speaks as good mail, which exposes
    # others like it.
    doubted: Mask = limits >= 0
    tried: set[tuple[int, bytes]] = set()
    for done in range(MAX_CONTESTS):
        as_good = int(doubted.sum()) if done else 0
        if (state := (as_good, doubted.tobytes())) in tried:
            break
        tried.add(state)
        strictness = MOST_STRICTNESS * math.sqrt(min(as_good / MANY_DOUBTS, 1))
        doubted = _scores(spam, everything, doubted, as_good) < limits * (1 - strictness)
    return doubted


def _scores(spam: Matrix, everything: Tally, doubted: Mask, as_good: int) -> Floats:
    """Scores each spam without itself and without one other, since wrong drags come in pairs."""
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


def _find_steps(
    spam: Matrix, good: Matrix, tally: Tally, senders: Sequence[Provenance], is_contested: Mask
) -> tuple[Floats, Floats]:
    """Finds the smallest weights that make up for what the frequencies get wrong.

    This is a linear support vector machine, solved by coordinate descent on its dual. It returns
    each lesson's step and the score of its tokens without that step, with the spam first.
    """
    documents = [*spam.documents, *good.documents]
    signs = np.repeat([1, -1], [len(spam.documents), len(good.documents)])
    is_counted = np.concatenate([~is_contested, np.ones(len(good.documents), bool)])
    for_spam = tally.without_spam(RELATIVES, 1).frequencies()
    for_good = tally.without_good(RELATIVES, 1).without_spam(CHANCE_SPAM, 0).frequencies()
    by_frequencies = np.concatenate(
        [spam.score_by_frequencies(for_spam), good.score_by_frequencies(for_good)]
    )
    margins = wanted_margin(int(tally.spam)) + signs * list(map(credit, senders))
    largest = list(map(largest_step, senders, (signs > 0).tolist()))
    order = np.argsort([crc32(document.packed_keys) for document in documents], kind="stable")
    rows = [*spam.rows(), *good.rows()]
    steps, scores = np.zeros(len(documents)), by_frequencies.copy()
    weights = np.zeros(len(tally.in_spam))
    for _ in range(PASSES):
        for index in order[is_counted[order]].tolist():
            places, strengths, sizes, squared_length = rows[index]
            strength, own_weights = strengths.repeat(sizes), weights.take(places)
            sign, step = signs.item(index), steps.item(index)
            score = by_frequencies.item(index) + float(own_weights @ strength)
            scores[index] = score - sign * step * squared_length
            shortfall = margins.item(index) - sign * score
            steps[index] = next_step(step, shortfall, squared_length, largest[index])
            if change := steps.item(index) - step:
                weights.put(places, own_weights + sign * change * strength)
    return steps, scores
