"""Scores, and the thresholds that make verdicts of them. A quiet pass may load this module."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

Label = Literal["spam", "ham"]
Verdict = Literal["spam", "unsure", "ham"]
Method = Literal["weighted", "graham", "joint", "bayes"]

DEFAULT_SETTING = 0.5  # the configured `threshold` that leaves the fitted one as it is
SCORES_KEPT = 200

WIDEST_MARGIN = 2.5
SPAM_FOR_MARGIN = 40  # with this many spam lessons, the squared margin is half the widest

LEAST_THRESHOLD, SHARE_OF_MEDIAN_SPAM = 0.3, 0.35
INEXPERIENCE, LESSONS_TO_HALVE_IT = 0.5, 25
SWAMPED_FROM, SWAMPING = 3, 0.6  # spam for each good lesson, and what the log of any excess adds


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


class Calibration(Struct, frozen=True):
    """Where the verdicts of the method `weighted` part."""

    fitted: float = 1.0
    good_lessons: int = 0
    highest_good_scores: tuple[float, ...] = ()  # each without its own lesson

    def threshold(self, setting: float | None) -> float:
        """Returns the threshold in force under a configured one. It is always above zero."""
        if setting is None:
            return self.fitted
        if setting < DEFAULT_SETTING:
            return self.fitted * setting / DEFAULT_SETTING
        return self.fitted + (setting - DEFAULT_SETTING)

    def one_in(self, threshold: float) -> int:
        """Returns N, where about 1 in N good messages scores higher. The next one may be that 1."""
        higher = sum(score > threshold for score in self.highest_good_scores)
        return round((self.good_lessons + 1) / (higher + 1))

    def judge(self, value: float, setting: float | None) -> Score:
        if value > self.threshold(setting) and self.good_lessons:
            return Score(value, "spam")
        return Score(value, "unsure" if value >= 0 else "ham")


def wanted_margin(spam_lessons: int) -> float:
    """Returns how far on its own side of zero a lesson must score to add no weight.

    Against a few spam, a wide margin would push everything towards good mail.
    """
    return WIDEST_MARGIN * math.sqrt(spam_lessons / (spam_lessons + SPAM_FOR_MARGIN))


def calibrate(spam_scores: Sequence[float], good_scores: Sequence[float]) -> Calibration:
    """Takes the score that each lesson has without its own help.

    The threshold follows the median spam, which a few odd or wrong lessons cannot move.
    """
    spam, good = len(spam_scores), len(good_scores)
    highest_good = tuple(sorted(good_scores, reverse=True)[:SCORES_KEPT])
    if not (spam and good):
        return Calibration(good_lessons=good, highest_good_scores=highest_good)
    median = sorted(spam_scores)[(spam - 1) // 2]
    # A median beyond the margin shows that Junk holds many copies, and not that new spam is easy.
    threshold = LEAST_THRESHOLD + SHARE_OF_MEDIAN_SPAM * min(max(median, 0), wanted_margin(spam))
    # Few good lessons show few kinds of good mail. Where spam swamps them, ordinary language
    # looks like spam.
    threshold += INEXPERIENCE / (1 + good / LESSONS_TO_HALVE_IT)
    threshold += SWAMPING * math.log(max(spam / (SWAMPED_FROM * good), 1))
    return Calibration(threshold, good, highest_good)
