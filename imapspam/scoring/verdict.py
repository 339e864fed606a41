"""The vocabulary of scoring, light enough for a pass that has nothing to score."""

from typing import Literal, NamedTuple

Label = Literal["spam", "ham"]
Verdict = Literal["spam", "unsure", "ham"]
Method = Literal["weighted", "graham", "joint", "bayes"]


class Score(NamedTuple):
    value: float  # higher is spammier
    verdict: Verdict


class Totals(NamedTuple):
    spam: int = 0
    ham: int = 0
    spam_words: int = 0
    ham_words: int = 0

    def plus(self, label: Label, lessons: int, words: int) -> "Totals":
        if label == "spam":
            return Totals(self.spam + lessons, self.ham, self.spam_words + words, self.ham_words)
        return Totals(self.spam, self.ham + lessons, self.spam_words, self.ham_words + words)
