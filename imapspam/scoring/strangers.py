"""Scores lessons as if they were the first mail from their senders.

The mail most at risk is a stranger's, and a sender's other lessons would flatter its scores.
"""

from collections.abc import Iterator

import numpy as np

from imapspam.scoring.document import Document
from imapspam.scoring.matrix import Block, Mask
from imapspam.scoring.table import distinct
from imapspam.scoring.verdict import Label
from imapspam.scoring.weighted import WEIGHT_UNIT, Counts, Floats, Tally


def as_strangers(
    block: Block, label: Label, tally: Tally, weights: Counts, steps: Floats, is_counted: Mask
) -> Iterator[list[tuple[Document, float]]]:
    """Yields each sender's counted lessons, with their scores after all that it taught is undone.

    The signed `steps` and `is_counted` have a value for each document of the block.
    """
    layout, places = block.layout, block.places
    lengths = layout.sizes.sum(axis=1)
    senders = np.arange(len(block.by_sender), dtype=np.uint32)
    senders = senders.repeat([len(documents) for documents in block.by_sender])
    _, pairs = distinct((senders * len(weights)).repeat(lengths) + places.astype(np.uint32))

    def summed_over_own_sender(values: Counts | Mask) -> Counts:
        return np.bincount(pairs, values).take(pairs)

    in_own = summed_over_own_sender(is_counted.repeat(lengths))
    own_lessons = np.bincount(senders, is_counted).take(senders).repeat(lengths)
    tally = tally._replace(in_spam=tally.in_spam.take(places), in_good=tally.in_good.take(places))
    without = tally.without_spam if label == "spam" else tally.without_good
    others_weights = weights.take(places) - summed_over_own_sender(layout.weight_changes(steps))
    scores = layout.score_by_frequencies(without(in_own, own_lessons).frequencies())
    scores += layout.score_by_weights(others_weights / WEIGHT_UNIT)
    results = zip(scores.tolist(), is_counted.tolist(), strict=True)
    for documents in block.by_sender:
        own = zip(documents, results, strict=False)  # takes as many results as there are documents
        if counted := [(document, score) for document, (score, counts) in own if counts]:
            yield counted
