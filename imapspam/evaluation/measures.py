"""Figures of merit. Spam is the positive class, and an unsure message is not called spam."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from imapspam.display import padded, width_of
from imapspam.evaluation.corpus import Entry
from imapspam.language import Phrase, translated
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
        Phrase("accuracy"): _share(caught + kept, len(results)),
        Phrase("precision"): _share(caught, caught + lost),
        Phrase("recall"): _share(caught, caught + missed),
        Phrase("specificity"): _share(kept, kept + lost),
        "F1": _share(2 * caught, 2 * caught + lost + missed),
        "1-ROCA": _share(float(misranked), len(spam) * len(good)),
        Phrase("spam missed at 0.1% of good mail lost"): _share(
            int(below), len(spam) * bool(len(good))
        ),
    }


def summary(results: Sequence[Result], word: Callable[[str], str] = translated) -> list[str]:
    """Lays the figures out as a table. `word` turns each phrase into the text that is shown."""
    called: dict[Verdict, Phrase] = {
        "spam": Phrase("called spam"),
        "unsure": Phrase("called unsure"),
        "ham": Phrase("called ham"),
    }
    truths: dict[Label, Phrase] = {"spam": Phrase("true spam"), "ham": Phrase("true ham")}
    figures: dict[str, object] = {
        Phrase("good mail lost"): count(results, "ham", "spam"),
        Phrase("spam missed"): count(results, "spam", "unsure", "ham"),
    }
    for name, value in measures(results).items():
        figures[name] = "n/a" if value is None else f"{value:.4%}"
    headings = (" " * (15 - width_of(text)) + text for text in map(word, called.values()))
    return [
        word(Phrase("{count} messages scored", count=len(results))),
        "",
        " " * 10 + "".join(headings),
        *(
            padded(word(truth), 10) + "".join(f"{count(results, label, v):15}" for v in called)
            for label, truth in truths.items()
        ),
        "",
        *(f"{padded(word(name), 38)}{figure:>10}" for name, figure in figures.items()),
    ]


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None
