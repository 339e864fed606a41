"""The counts that all methods share, what was fitted to them, and scoring and learning on both."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import msgspec
import numpy as np
from msgspec import Struct

from imapspam.batches import in_batches
from imapspam.scoring import classic, weighted
from imapspam.scoring.document import Document
from imapspam.scoring.fitting import Standing, fit
from imapspam.scoring.table import Extract, Rows, Table
from imapspam.scoring.verdict import Calibration, Label, Method, Score, Totals, wanted_margin
from imapspam.scoring.weighted import WEIGHT_UNIT, Floats, Frequencies, Layout, Tally
from imapspam.text.provenance import ANY_SERVER, Provenance

# The columns of the token table, and after them those of the fitted table.
IN_SPAM, IN_GOOD, WEIGHT, IN_CONTESTED = range(4)
# The word table has the same first two, and then these.
TIMES_IN_SPAM, TIMES_IN_GOOD = 2, 3
COLUMNS = {"tokens": 2, "fitted": 2, "words": 4}

REFIT_SHARE = 0.25  # of either label's lessons, whose change makes a refit due


class FitState(Struct):
    """What the last fit found besides the weights, and how the lessons have changed since."""

    contested: int = 0
    lessons: dict[Label, int] = msgspec.field(default_factory=lambda: {"spam": 0, "ham": 0})
    changes: dict[Label, int] = msgspec.field(default_factory=lambda: {"spam": 0, "ham": 0})
    corrections: int = 0  # those of the changes that should not wait long for a refit

    def is_stale(self) -> bool:
        return any(
            self.changes[label] > REFIT_SHARE * self.lessons[label] for label in self.lessons
        )


@dataclass
class Model:
    tokens: Table = field(default_factory=lambda: Table(COLUMNS["tokens"]))
    fitted: Table = field(default_factory=lambda: Table(COLUMNS["fitted"]))
    words: Table = field(default_factory=lambda: Table(COLUMNS["words"]))
    totals: Totals = field(default_factory=Totals)
    own_servers: tuple[str, ...] = (ANY_SERVER,)
    calibration: Calibration = field(default_factory=Calibration)
    state: FitState = field(default_factory=FitState)

    def scores(
        self, documents: Sequence[Document], method: Method, threshold: float | None
    ) -> list[Score]:
        batches = (Batch(self, some) for some in in_batches(documents))
        return [score for batch in batches for score in batch.scores(method, threshold)]

    def refit(
        self, lessons: Sequence[tuple[Document, Label]], slips: Container[int] = ()
    ) -> list[Standing]:
        """Takes all that has been counted, and returns the new standing of each lesson."""
        found = fit(lessons, slips)
        self.fitted = Table(COLUMNS["fitted"])
        self.fitted.add(found.tokens)
        self.calibration, self.own_servers = found.calibration, found.own_servers
        spam = sum(label == "spam" for _, label in lessons)
        self.state = FitState(
            contested=sum(standing.is_contested for standing in found.standings),
            lessons={"spam": spam, "ham": len(lessons) - spam},
        )
        return found.standings

    def frequencies(self, columns: Rows) -> Frequencies:
        """Returns what the counts say about some tokens, with contested lessons left out."""
        in_spam = columns[IN_SPAM] - columns[IN_CONTESTED]
        spam = self.totals.spam - self.state.contested
        return Tally(in_spam, columns[IN_GOOD], spam, self.totals.ham).frequencies()

    def sender_of(self, document: Document) -> Provenance:
        """Returns what is true of a document's sender in this mailbox."""
        return document.provenance.believing(self.own_servers)

    def judge(self, document: Document, by_tokens: float, threshold: float | None) -> Score:
        """Adds what is known of the sender to the `weighted` score of a document's tokens."""
        value = by_tokens - weighted.credit(self.sender_of(document), by_tokens)
        return self.calibration.judge(value, threshold)


class Batch:
    """Scores and learns some documents, named by index. Learning must end with `commit`."""

    def __init__(self, model: Model, documents: Sequence[Document]) -> None:
        self._model = model
        self.documents = documents
        self._layout = lru_cache(1)(lambda index: Layout([documents[index]]))
        self._last_scored: tuple[int, float] | None = None

    @cached_property
    def tokens(self) -> Extract:
        tables = [self._model.tokens, self._model.fitted]
        return Extract(tables, [document.keys for document in self.documents])

    @cached_property
    def words(self) -> Extract:
        return Extract([self._model.words], [document.word_keys for document in self.documents])

    def scores(self, method: Method, threshold: float | None) -> list[Score]:
        if method != "weighted":
            return [self.score(index, method, threshold) for index in range(len(self.documents))]
        columns, places = self.tokens.of_distinct_keys()
        found = Frequencies(*(values.take(places) for values in self._model.frequencies(columns)))
        by_tokens = _evidence(Layout(self.documents), found, columns[WEIGHT].take(places))
        values = zip(self.documents, by_tokens.tolist(), strict=True)
        return [self._model.judge(document, value, threshold) for document, value in values]

    def score(self, index: int, method: Method, threshold: float | None) -> Score:
        document, totals = self.documents[index], self._model.totals
        if method == "weighted":
            return self._model.judge(document, self._evidence_of(index), threshold)
        parts = classic.evidence(method, self.words.of(index), document.occurrences, totals)
        return classic.judge(method, float(parts.sum()) + classic.prior(method, totals), threshold)

    def score_without(
        self,
        index: int,
        lessons: Sequence[tuple[int, Label, Standing]],
        method: Method,
        threshold: float | None,
    ) -> Score:
        """Returns a document's score as if these others of the batch had not been learned."""
        for lesson in lessons:
            self._count(*lesson, -1, with_words=method != "weighted")
        score = self.score(index, method, threshold)
        for lesson in lessons:
            self._count(*lesson, 1, with_words=method != "weighted")
        return score

    def provisional_standing(self, index: int, label: Label) -> Standing:
        """Returns the standing that a new lesson has until the next refit."""
        model, document = self._model, self.documents[index]
        if label == "spam" and document.is_wrapper:
            return Standing(is_contested=True)  # only a fit can tell whether it may count
        sender = model.sender_of(document)
        value = self._evidence_of(index) - weighted.credit(sender)
        shortfall = wanted_margin(model.totals.spam) - _signed(value, label)
        [squared_length] = self._layout(index).squared_lengths().tolist()
        largest = weighted.largest_step(sender, label == "spam")
        return Standing(weighted.next_step(0, shortfall, squared_length, largest))

    def learn(self, index: int, label: Label, standing: Standing) -> None:
        self._count(index, label, standing, 1)
        self._model.state.changes[label] += 1

    def unlearn(self, index: int, label: Label, standing: Standing) -> None:
        """Subtracts exactly what a lesson of this standing added."""
        self._count(index, label, standing, -1)
        self._model.state.changes[label] += 1

    def commit(self) -> None:
        self.tokens.write_back()
        self.words.write_back()

    def _evidence_of(self, index: int) -> float:
        """A replay scores a document and then learns it, so the last result is kept."""
        if not self._last_scored or self._last_scored[0] != index:
            columns = self.tokens.of(index)
            found = self._model.frequencies(columns)
            by_tokens = _evidence(self._layout(index), found, columns[WEIGHT])
            self._last_scored = index, by_tokens.item()
        return self._last_scored[1]

    def _count(
        self, index: int, label: Label, standing: Standing, times: int, with_words: bool = True
    ) -> None:
        model, document = self._model, self.documents[index]
        self._last_scored = None
        column = IN_SPAM if label == "spam" else IN_GOOD
        self.tokens.add(index, column, times)
        if standing.step:
            steps = np.array([_signed(standing.step, label)])
            self.tokens.add(index, WEIGHT, times * self._layout(index).weight_changes(steps))
        if standing.is_contested:
            self.tokens.add(index, IN_CONTESTED, times)
            model.state.contested += times
        words = 0
        if with_words and document.words:
            occurrences = times * document.occurrences
            self.words.add(index, column, times)
            self.words.add(index, TIMES_IN_SPAM if label == "spam" else TIMES_IN_GOOD, occurrences)
            words = int(occurrences.sum())
        model.totals = model.totals.plus(label, times, words)


def _evidence(layout: Layout, found: Frequencies, weights: Rows) -> Floats:
    return layout.score_by_frequencies(found) + layout.score_by_weights(weights / WEIGHT_UNIT)


def _signed(value: float, label: Label) -> float:
    return value if label == "spam" else -value
