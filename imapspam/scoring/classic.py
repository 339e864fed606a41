"""Three textbook methods on body words. Scores are log odds, so long mail cannot underflow."""

import math

import numpy as np

from imapspam.scoring.table import Rows
from imapspam.scoring.verdict import Method, Score, Totals
from imapspam.scoring.weighted import Floats

GRAHAM_FLOOR, GRAHAM_UNKNOWN, GRAHAM_WORDS = 0.01, 0.4, 15
THRESHOLDS = {"graham": 0.7, "joint": 0.5, "bayes": 0.5}


def evidence(method: Method, counts: Rows, occurrences: Rows, totals: Totals) -> Floats:
    """Returns each distinct word's part of the log odds, given the word table's columns."""
    in_spam, in_good, times_in_spam, times_in_good = counts
    is_known = (in_spam + in_good) > 0
    if method == "graham":
        spam_share = np.where(in_spam, in_spam / max(totals.spam, 1), GRAHAM_FLOOR)
        good_share = np.where(in_good, in_good / max(totals.ham, 1), GRAHAM_FLOOR)
        odds = np.where(is_known, np.log(spam_share / good_share), _log_odds(GRAHAM_UNKNOWN))
        odds[np.argsort(-np.abs(odds), kind="stable")[GRAHAM_WORDS:]] = 0
        return odds
    spam_rate = np.maximum(times_in_spam, 1) / max(totals.spam_words, 1)
    good_rate = np.maximum(times_in_good, 1) / max(totals.ham_words, 1)
    parts: Floats = np.log(spam_rate / good_rate) * occurrences * is_known
    return parts


def prior(method: Method, totals: Totals) -> float:
    return math.log(max(totals.spam, 1) / max(totals.ham, 1)) if method == "bayes" else 0.0


def threshold(method: Method, setting: float | None) -> float:
    return _log_odds(setting or THRESHOLDS[method])


def judge(method: Method, log_odds: float, setting: float | None) -> Score:
    if log_odds > threshold(method, setting):
        return Score(log_odds, "spam")
    return Score(log_odds, "unsure" if log_odds > 0 else "ham")


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))
