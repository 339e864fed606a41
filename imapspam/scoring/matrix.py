"""A set of lessons laid out so that all of them can be scored at once."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imapspam.scoring.document import Document, Keys
from imapspam.scoring.table import Places, cut, distinct
from imapspam.scoring.weighted import Counts, Floats, Frequencies, Layout

Mask = NDArray[np.bool_]
SENDERS_PER_BLOCK = 64  # so that a sender and a place in the vocabulary fit in 32 bits together
DOCUMENTS_PER_BLOCK = 256  # so that a block stays in the processor's cache


class Block(NamedTuple):
    """All the documents of a few senders."""

    rows: slice  # their positions in the matrix
    by_sender: Sequence[Sequence[Document]]
    layout: Layout
    places: Places  # of their tokens in the vocabulary


class Matrix:
    """The lessons of one label, with each token given as its place in a vocabulary."""

    def __init__(self, blocks: list[Block], vocabulary_size: int) -> None:
        self.blocks = blocks
        self.documents = [d for block in blocks for d in chain.from_iterable(block.by_sender)]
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

    def score_by_weights(self, weights: Counts) -> Floats:
        scores = np.zeros(len(self.documents))
        for block in self.blocks:
            scores[block.rows] = block.layout.score_by_weights(weights.take(block.places))
        return scores

    def rows(self) -> Iterator[tuple[Places, Floats, Counts, float]]:
        """Yields each document's places, group strengths, group sizes and squared length."""
        for block in self.blocks:
            layout = block.layout
            places = cut(block.places, layout.sizes.sum(axis=1).tolist())
            lengths = layout.squared_lengths().tolist()
            yield from zip(places, layout.strengths, layout.sizes, lengths, strict=True)


def matrices(*kinds: Sequence[Sequence[Document]]) -> tuple[Keys, list[Matrix]]:
    """Takes each label's documents grouped by sender. Returns the vocabulary and their matrices."""
    blocks_by_kind: list[list[Block]] = []
    keys_by_block = []
    for senders in kinds:
        blocks_by_kind.append([])
        start = 0
        for some in _in_blocks(senders):
            documents = list(chain.from_iterable(some))
            keys, places = distinct(np.concatenate([document.keys for document in documents]))
            rows = slice(start, start + len(documents))
            blocks_by_kind[-1].append(Block(rows, some, Layout(documents), places))
            keys_by_block.append(keys)
            start = rows.stop
    vocabulary, places = distinct(np.concatenate([np.zeros(0, np.uint32), *keys_by_block]))
    start = 0
    for block, keys in zip(chain.from_iterable(blocks_by_kind), keys_by_block, strict=True):
        block.places[:] = places[start : start + len(keys)].take(block.places)
        start += len(keys)
    return vocabulary, [Matrix(blocks, len(vocabulary)) for blocks in blocks_by_kind]


def _in_blocks(senders: Sequence[Sequence[Document]]) -> Iterator[list[Sequence[Document]]]:
    block: list[Sequence[Document]] = []
    for documents in senders:
        block.append(documents)
        if len(block) == SENDERS_PER_BLOCK or sum(map(len, block)) >= DOCUMENTS_PER_BLOCK:
            yield block
            block = []
    if block:
        yield block
