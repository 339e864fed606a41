"""Replays labelled mail on a throwaway model."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from imapspam.batches import in_batches
from imapspam.config import Filter
from imapspam.scoring.document import Document
from imapspam.scoring.fitting import Standing
from imapspam.scoring.model import Batch, Model
from imapspam.scoring.verdict import Label, Score
from imapspam.store.lessons import Lessons


def replay(
    batches: Iterable[Sequence[Document]],
    labels: Sequence[Label],
    settings: Filter,
    train: int | None,
) -> Iterator[Score | None]:
    """Scores each message, then learns it. With `train`, learns that many and scores the rest."""
    learner, position = Learner(settings), 0
    for documents in batches:
        lessons = list(zip(documents, labels[position:], strict=False))
        if train is None:
            yield from learner.score_then_learn(lessons)
        else:
            in_training = lessons[: max(train - position, 0)]
            learner.learn(in_training)
            yield from [None] * len(in_training)
            yield from learner.scores(documents[len(in_training) :])
        position += len(documents)


class Learner:
    """A model in memory, which is refitted as its lessons grow."""

    def __init__(self, settings: Filter) -> None:
        self._method, self._threshold = settings.method, settings.threshold
        self._model = Model()
        self._lessons: list[tuple[Document, Label]] = []  # only `weighted` needs them again

    def learn(self, lessons: Sequence[tuple[Document, Label]]) -> None:
        """Only counts the lessons, as `train` does. They are fitted before anything is scored."""
        batch = Batch(self._model, [document for document, _ in lessons])
        for index, (_, label) in enumerate(lessons):
            batch.learn(index, label, Standing())
        self._commit(batch, lessons)

    def scores(self, documents: Sequence[Document]) -> list[Score]:
        if documents:
            self._refit_if_stale()
        return self._model.scores(documents, self._method, self._threshold)

    def score_then_learn(self, lessons: Sequence[tuple[Document, Label]]) -> Iterator[Score]:
        is_weighted = self._method == "weighted"
        while lessons:
            self._refit_if_stale()
            # A refit ends a batch, so a batch need not hold more than was learned before it.
            some = lessons[: len(self._lessons) + 1] if is_weighted else lessons
            batch, done = Batch(self._model, [document for document, _ in some]), 0
            while done < len(some) and not (is_weighted and self._model.state.is_stale()):
                label = some[done][1]
                yield batch.score(done, self._method, self._threshold)
                standing = batch.provisional_standing(done, label) if is_weighted else Standing()
                batch.learn(done, label, standing)
                done += 1
            self._commit(batch, some[:done])
            lessons = lessons[done:]

    def _commit(self, batch: Batch, lessons: Sequence[tuple[Document, Label]]) -> None:
        batch.commit()
        if self._method == "weighted":
            self._lessons += lessons

    def _refit_if_stale(self) -> None:
        if self._method == "weighted" and self._model.state.is_stale():
            self._model.refit(self._lessons)


LATEST: dict[Label, int] = {"spam": 200, "ham": 400}


class Backtest(NamedTuple):
    spam: int
    caught: int
    good: int
    junked: int


def backtest(stored: Lessons, settings: Filter) -> Backtest:
    """Scores the latest lessons, each by those before it. At most half of each kind is scored."""
    lessons = stored.all()
    documents = stored.documents(lesson.identity for lesson in lessons)
    learner = Learner(settings)
    paced: list[tuple[float, Document, Label]] = []
    for label, most in LATEST.items():
        of_kind = [documents[lesson.identity] for lesson in lessons if lesson.label == label]
        scored = min(most, len(of_kind) // 2)
        earlier, latest = of_kind[: len(of_kind) - scored], of_kind[len(of_kind) - scored :]
        for some in in_batches(earlier):
            learner.learn([(document, label) for document in some])
        # A first run learns folder by folder, while mail of both kinds arrives side by side.
        paced += [(number / scored, document, label) for number, document in enumerate(latest)]
    arrivals = [(document, label) for _, document, label in sorted(paced, key=lambda item: item[0])]
    junked: dict[Label, list[bool]] = {"spam": [], "ham": []}
    for (_, label), score in zip(arrivals, learner.score_then_learn(arrivals), strict=True):
        junked[label].append(score.verdict == "spam")
    spam, good = junked["spam"], junked["ham"]
    return Backtest(len(spam), sum(spam), len(good), sum(good))
