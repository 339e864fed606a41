"""Figures of merit. Spam is the positive class, and an unsure message is not called spam."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from imapspam.evaluation.corpus import Entry
from imapspam.scoring.verdict import Label, Score, Verdict
from imapspam.scoring.weighted import Floats


class Result(NamedTuple):
    entry: Entry
    score: Score

    @property
    def is_wrong(self) -> bool:
        return (self.entry.label == "spam") != (self.score.verdict == "spam")


def count(results: Sequence[Result], label: Label, *verdicts: Verdict) -> int:
    return sum(r.entry.label == label and r.score.verdict in verdicts for r in results)


def sorted_scores(results: Sequence[Result], label: Label) -> Floats:
    return np.sort([result.score.value for result in results if result.entry.label == label])


def measures(results: Sequence[Result]) -> dict[str, float | None]:
    """Shares from 0 to 1; None where there is nothing to divide by."""
    caught, missed = count(results, "spam", "spam"), count(results, "spam", "unsure", "ham")
    lost, kept = count(results, "ham", "spam"), count(results, "ham", "unsure", "ham")
    spam, good = sorted_scores(results, "spam"), sorted_scores(results, "ham")
    # Pairs of a good message and a spam that are ranked wrongly; a tie counts half.
    misranked = (spam.searchsorted(good, "left").sum() + spam.searchsorted(good, "right").sum()) / 2
    # The lowest threshold that loses no more than one good message in a thousand.
    below = spam.searchsorted(good[-1 - len(good) // 1000], "right") if len(good) else 0
    return {
        "accuracy": _share(caught + kept, len(results)),
        "precision": _share(caught, caught + lost),
        "recall": _share(caught, caught + missed),
        "specificity": _share(kept, kept + lost),
        "F1": _share(2 * caught, 2 * caught + lost + missed),
        "1-ROCA": _share(float(misranked), len(spam) * len(good)),
        "spam missed at 0.1% of good mail lost": _share(int(below), len(spam) * bool(len(good))),
    }


def summary(results: Sequence[Result]) -> list[str]:
    verdicts: tuple[Verdict, ...] = ("spam", "unsure", "ham")
    labels: tuple[Label, ...] = ("spam", "ham")
    return [
        f"{len(results)} messages scored",
        "",
        " " * 10 + "".join(f"{'called ' + verdict:>15}" for verdict in verdicts),
        *(
            f"true {label:5}" + "".join(f"{count(results, label, v):15}" for v in verdicts)
            for label in labels
        ),
        "",
        f"{'good mail lost':38}{count(results, 'ham', 'spam'):10}",
        f"{'spam missed':38}{count(results, 'spam', 'unsure', 'ham'):10}",
        *(
            f"{name:38}{'n/a' if value is None else format(value, '.4%'):>10}"
            for name, value in measures(results).items()
        ),
    ]


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None
