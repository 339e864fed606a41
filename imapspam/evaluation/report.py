"""One self-contained HTML page about an evaluation."""

from collections.abc import Sequence

import htpy as h
import numpy as np

from imapspam.display import plain, score_text
from imapspam.evaluation.measures import Result, sorted_scores, summary
from imapspam.files.sources import read_message
from imapspam.language import Phrase
from imapspam.pages.charts import Series, line_chart, linear_axis, log_axis, score_chart
from imapspam.pages.frame import page, section, side_by_side, table
from imapspam.text.envelope import read_envelope

WORST = 15  # mistakes of each kind that are listed


def render(title: str, results: Sequence[Result]) -> str:
    wrong = sorted((result for result in results if result.is_wrong), key=lambda r: r.score.value)
    lost = [result for result in reversed(wrong) if result.entry.label == "ham"]
    missed = [result for result in wrong if result.entry.label == "spam"]
    scores = [
        Series(Phrase("good"), "good", sorted_scores(results, "ham").tolist()),
        Series(Phrase("spam"), "spam", sorted_scores(results, "spam").tolist()),
    ]
    return page(
        title,
        side_by_side(
            h.pre["\n".join(map(plain, summary(results)))],
            section(Phrase("ROC curve"), _roc(results)),
            section(Phrase("Score distribution"), score_chart(scores)),
            section(Phrase("Learning curve"), _learning(results)),
        ),
        section(Phrase("Worst mistakes: good mail lost"), _mistakes(lost)),
        section(Phrase("Worst mistakes: spam missed"), _mistakes(missed)),
    )


def _roc(results: Sequence[Result]) -> h.Element:
    spam, good = sorted_scores(results, "spam"), sorted_scores(results, "ham")
    # Each good score in turn, from the highest, is taken as the threshold.
    lost = 100 * np.arange(len(good)) / max(len(good), 1)
    missed = 100 * spam.searchsorted(good[::-1], "right") / max(len(spam), 1)
    # Both axes are logarithmic, since everything of interest is near zero.
    return line_chart(
        log_axis(Phrase("good mail lost (%)"), 0.01, 100),
        log_axis(Phrase("spam missed (%)"), 0.01, 100),
        lost.tolist(),
        [Series(Phrase("at each threshold"), "good", missed.tolist())],
    )


def _learning(results: Sequence[Result]) -> h.Element:
    is_spam = np.array([result.entry.label == "spam" for result in results])
    is_wrong = np.array([result.is_wrong for result in results])
    missed, lost = (
        (100 * (kind & is_wrong).cumsum() / kind.cumsum().clip(1)).tolist()
        for kind in (is_spam, ~is_spam)
    )
    return line_chart(
        linear_axis(Phrase("messages scored"), 0, len(results)),
        log_axis(Phrase("so far (%)"), 0.1, 100),
        range(1, len(results) + 1),
        [
            Series(Phrase("spam missed"), "spam", missed),
            Series(Phrase("good mail lost"), "good", lost),
        ],
    )


def _mistakes(mistakes: Sequence[Result]) -> h.Element:
    rows = []
    for entry, score in mistakes[:WORST]:
        envelope = read_envelope(read_message(entry.source))
        rows.append((score_text(score.value), entry.source.name, envelope.sender, envelope.subject))
    headings = Phrase("Score"), Phrase("File"), Phrase("From"), Phrase("Subject")
    return table(headings, rows, "mail")
