"""Replays labelled mail on a throwaway model."""

from collections.abc import Iterable, Iterator, Sequence

from imapspam.config import Filter
from imapspam.scoring.document import Document
from imapspam.scoring.model import Batch, Model
from imapspam.scoring.verdict import Label, Score


def replay(
    batches: Iterable[Sequence[Document]],
    labels: Sequence[Label],
    settings: Filter,
    train: int | None,
) -> Iterator[Score | None]:
    """Score each message, then learn it. With `train`, learn that many and score only the rest."""
    model, position = Model(), 0
    for documents in batches:
        batch = Batch(model, documents)
        learns_any = train is None or position < train
        for index in range(len(documents)):
            in_training = train is not None and position < train
            yield None if in_training else batch.score(index, settings.method, settings.threshold)
            if train is None or in_training:
                batch.learn(index, labels[position])
            position += 1
        if learns_any:
            batch.commit()
