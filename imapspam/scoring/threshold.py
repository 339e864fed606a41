"""The score above which `weighted` calls a message spam, measured on the user's own mail."""

import math
from collections.abc import Sequence

from msgspec import Struct

from imapspam.scoring.verdict import Score

DEFAULT_SETTING = 0.5  # the configured `threshold` that leaves the measured one as it is
UNMEASURED = 1.0

OUTLANDISH = 1.5  # a good lesson that scores higher is probably wrong, and no threshold saves it
SENDERS_PER_OUTLANDISH = 20  # more of them than one in this many are no longer exceptions
SENDERS_PER_SKIPPED = 300  # the highest good senders are skipped: one, and one in this many
AVERAGED = 3  # the senders that come next, whose scores set the threshold
MARGIN = 0.1
SHARE_OF_TYPICAL_SPAM = 0.3
MOST_FOR_SPAM = 0.55  # more would only cost spam
INEXPERIENCE = 1.2  # is divided by the square root of the number of good lessons, and added
# Where spam far outnumbers good mail, ordinary language looks like spam. Each spam for every good
# lesson between these two ratios adds this share of the margin for inexperience.
SWAMPED_FROM, SWAMPED_UP_TO, PER_SWAMPING_SPAM = 5, 20, 0.3
SCORES_KEPT = 200


class Calibration(Struct, frozen=True):
    measured: float = UNMEASURED
    good_lessons: int = 0
    highest_good_scores: tuple[float, ...] = ()

    def threshold(self, setting: float | None) -> float:
        """Returns the threshold in force under a configured one. It is always above zero."""
        if setting is None:
            return self.measured
        if setting < DEFAULT_SETTING:
            return self.measured * setting / DEFAULT_SETTING
        return self.measured + setting - DEFAULT_SETTING

    def one_in(self, threshold: float) -> int:
        """Returns N, where about 1 in N good messages scores higher. The next one may be that 1."""
        higher = sum(score > threshold for score in self.highest_good_scores)
        return round((self.good_lessons + 1) / (higher + 1))

    def judge(self, value: float, setting: float | None) -> Score:
        if value > self.threshold(setting) and self.good_lessons:
            return Score(value, "spam")
        return Score(value, "unsure" if value >= 0 else "ham")


def calibrate(
    good: Sequence[Sequence[float]], spam: Sequence[Sequence[float]], spam_lessons: int
) -> Calibration:
    """Takes each sender's scores, which were found as if that sender had never been seen."""
    every_good = sorted((score for scores in good for score in scores), reverse=True)
    if not every_good:
        return Calibration()
    measured = max(_above_good_mail(good), _below_spam(spam), 0)
    ratio = min(max(spam_lessons / len(every_good), SWAMPED_FROM), SWAMPED_UP_TO)
    swamping = PER_SWAMPING_SPAM * (ratio - SWAMPED_FROM)
    measured += (1 + swamping) * INEXPERIENCE / math.sqrt(len(every_good))
    return Calibration(measured, len(every_good), tuple(every_good[:SCORES_KEPT]))


def _above_good_mail(good: Sequence[Sequence[float]]) -> float:
    """Returns a score just above the spammiest good senders, but for the few oddest."""
    highest = sorted(map(max, good), reverse=True)
    outlandish = sum(score > OUTLANDISH for score in highest)
    skipped = min(outlandish, AVERAGED + len(highest) // SENDERS_PER_OUTLANDISH)
    skipped = max(skipped, 1 + len(highest) // SENDERS_PER_SKIPPED)
    chosen = highest[skipped : skipped + AVERAGED]
    return _mean(chosen) + MARGIN if len(chosen) == AVERAGED else MOST_FOR_SPAM


def _below_spam(spam: Sequence[Sequence[float]]) -> float:
    """Returns a score that costs little spam, and leaves room for new kinds of good mail."""
    if not spam:
        return UNMEASURED
    scores = sorted(map(_mean, spam))
    typical = _mean([scores[len(scores) // 4], scores[len(scores) * 3 // 4]])
    return min(SHARE_OF_TYPICAL_SPAM * typical - MARGIN, MOST_FOR_SPAM)


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)  # the statistics module is too slow to load for a quiet pass
