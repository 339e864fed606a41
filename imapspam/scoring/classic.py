"""Three textbook methods on body words. Scores are log odds, so long mail cannot underflow."""

import math

import numpy as np

from imapspam.scoring.table import Rows
from imapspam.scoring.verdict import Method, Score, Totals
from imapspam.scoring.weighted import Floats

GRAHAM_FLOOR, GRAHAM_UNKNOWN, GRAHAM_WORDS = 0.01, 0.4, 15
THRESHOLDS = {"graham": 0.7, "joint": 0.5, "bayes": 0.5}


def evidence(method: Method, rows: Rows, occurrences: Rows, totals: Totals) -> Floats:
    """Each distinct word's part of the log odds."""
    known = rows[:, :2].any(axis=1)
    if method == "graham":
        lessons = np.maximum((totals.spam, totals.ham), 1)
        shares = np.where(rows[:, :2], rows[:, :2] / lessons, GRAHAM_FLOOR)
        odds = np.where(known, np.log(shares[:, 0] / shares[:, 1]), _log_odds(GRAHAM_UNKNOWN))
        odds[np.argsort(-np.abs(odds), kind="stable")[GRAHAM_WORDS:]] = 0
        return odds
    rates = np.maximum(rows[:, 2:].astype(float), 1) / np.maximum(
        (totals.spam_words, totals.ham_words), 1
    )
    parts: Floats = np.log(rates[:, 0] / rates[:, 1]) * occurrences * known
    return parts


def score(method: Method, log_odds: float, totals: Totals, threshold: float | None) -> Score:
    if method == "bayes":
        log_odds += math.log(max(totals.spam, 1) / max(totals.ham, 1))
    if log_odds > _log_odds(threshold or THRESHOLDS[method]):
        return Score(log_odds, "spam")
    return Score(log_odds, "unsure" if log_odds > 0 else "ham")


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))
