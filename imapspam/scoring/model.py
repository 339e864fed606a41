"""The counts that all methods share, and scoring and learning on them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from imapspam.batches import in_batches
from imapspam.scoring import classic, weighted
from imapspam.scoring.document import Document
from imapspam.scoring.table import Extract, Table
from imapspam.scoring.verdict import Label, Method, Score, Totals

TOKEN_COLUMNS = 3  # spam lessons, good lessons, weight
WORD_COLUMNS = 4  # spam lessons, good lessons, occurrences in spam, occurrences in good mail


@dataclass
class Model:
    tokens: Table = field(default_factory=lambda: Table(TOKEN_COLUMNS))
    words: Table = field(default_factory=lambda: Table(WORD_COLUMNS))
    totals: Totals = field(default_factory=Totals)

    def scores(
        self, documents: Sequence[Document], method: Method, threshold: float | None
    ) -> list[Score]:
        scores = []
        for some in in_batches(documents):
            batch = Batch(self, some)
            scores += [batch.score(i, method, threshold) for i in range(len(some))]
        return scores


class Batch:
    """Scores and learns some documents, named by index. `commit` passes lessons to the model."""

    def __init__(self, model: Model, documents: Sequence[Document]) -> None:
        self._model = model
        self.documents = documents
        self.totals = model.totals
        self._strength = lru_cache(1)(lambda index: documents[index].strength)

    @cached_property
    def tokens(self) -> Extract:
        return Extract(self._model.tokens, [document.keys for document in self.documents])

    @cached_property
    def words(self) -> Extract:
        return Extract(self._model.words, [document.word_keys for document in self.documents])

    def evidence(self, index: int, method: Method) -> weighted.Floats:
        """By the document's keys for `weighted`, and by its words for the other methods."""
        document = self.documents[index]
        if method == "weighted":
            return weighted.evidence(self.tokens.of(index), self._strength(index), self.totals)
        return classic.evidence(method, self.words.of(index), document.occurrences, self.totals)

    def score(
        self, index: int, method: Method = "weighted", threshold: float | None = None
    ) -> Score:
        total = float(self.evidence(index, method).sum())
        if method == "weighted":
            return weighted.score(total, self.totals, threshold)
        return classic.score(method, total, self.totals, threshold)

    def learn(self, index: int, label: Label) -> float:
        """Returns the step, which `count` needs to take the lesson back."""
        sign, strength = 1 if label == "spam" else -1, self._strength(index)
        step = weighted.step(self.score(index).value, sign, strength)
        self.count(index, label, step, 1)
        return step

    def count(self, index: int, label: Label, step: float, times: int) -> None:
        """Add a lesson (`times` = 1), or subtract exactly what it added (-1)."""
        document = self.documents[index]
        column, sign = (0, 1) if label == "spam" else (1, -1)
        occurrences = times * document.occurrences
        self.tokens.add(index, column, times)
        if step:
            self.tokens.add(
                index, 2, times * weighted.weight_change(sign * step, self._strength(index))
            )
        self.words.add(index, column, times)
        self.words.add(index, column + 2, occurrences)
        totals = list(self.totals)
        totals[column] += times
        totals[column + 2] += int(occurrences.sum())
        self.totals = Totals(*totals)

    def score_without(
        self,
        index: int,
        lesson: tuple[Label, float] | None,
        method: Method,
        threshold: float | None,
    ) -> Score:
        """The score as if the document's own lesson, a label and a step, had not been learned."""
        if lesson:
            self.count(index, *lesson, -1)
        score = self.score(index, method, threshold)
        if lesson:
            self.count(index, *lesson, 1)
        return score

    def commit(self) -> None:
        self.tokens.write_back()
        self.words.write_back()
        self._model.totals = self.totals
