"""The default method. docs/scoring.md gives the formulas and the reasons for them."""

import math

import numpy as np
from numpy.typing import NDArray

from imapspam.scoring.table import Rows
from imapspam.scoring.verdict import Score, Totals

Floats = NDArray[np.float64]

THRESHOLD = 0.5
WEIGHT_UNIT = 1 << 18  # weights are stored in fixed point, so that unlearning is exact
SMOOTHING = 0.025
MAX_SURPRISE = 3.0


def evidence(rows: Rows, strength: Floats, totals: Totals) -> Floats:
    """Each token's part of the margin."""
    in_spam, in_ham = rows[:, 0] / (totals.spam + 1), rows[:, 1] / (totals.ham + 1)
    # Set by the smaller class: absence from a few lessons is weak evidence.
    floor = SMOOTHING * (1 / (totals.spam + 1) + 1 / (totals.ham + 1))
    ratio = np.log((in_spam + floor) / (in_ham + floor))
    # The weight of a token that is common in both kinds only reflects which was learned last.
    weight = rows[:, 2] / WEIGHT_UNIT * (1 - np.sqrt(np.minimum(in_spam, in_ham)))
    parts: Floats = strength * (strength * ratio + weight)
    return parts


def step(margin: float, sign: int, strength: Floats) -> float:
    """How much a lesson weighs: more if it surprises, and more if it has few tokens."""
    surprise = min(max(1 - sign * margin, 0.0), MAX_SURPRISE)
    return surprise and surprise / max(float(np.square(strength).sum()), 1 / 3)


def weight_change(signed_step: float, strength: Floats) -> Rows:
    return np.rint(strength * (signed_step * WEIGHT_UNIT)).astype(np.int32)


def caution(totals: Totals) -> float:
    """Extra margin needed while good lessons are few, or are swamped by spam."""
    swamping = 1.25 * min(max((totals.spam + 1) / (totals.ham + 1) - 4, 0), 20)
    inexperience = min(5000 / (totals.ham + 1), 1) / 4
    return inexperience + (1 + swamping) / (2 * math.sqrt(totals.ham + 1))


def score(margin: float, totals: Totals, threshold: float | None) -> Score:
    if margin > (THRESHOLD if threshold is None else threshold) + caution(totals) and totals.ham:
        return Score(margin, "spam")
    return Score(margin, "unsure" if margin >= 0 else "ham")
