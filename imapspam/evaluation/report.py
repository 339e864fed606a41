"""One self-contained HTML page about an evaluation."""

import base64
import io
from collections.abc import Callable, Sequence
from html import escape

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from imapspam.evaluation.measures import Result, sorted_scores, summary
from imapspam.files.sources import read_message
from imapspam.text.envelope import read_envelope

WORST = 15
SPAM_COLOUR, GOOD_COLOUR = "#c2410c", "#1d4ed8"
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62em; margin: 2em auto; padding: 0 1em }
section { display: grid; grid-template-columns: repeat(auto-fit, minmax(24em, 1fr)); gap: 1em }
img { width: 100% } pre { font-size: 13px; align-self: center }
table { border-collapse: collapse; width: 100% }
td, th { text-align: left; padding: .2em .6em; border-bottom: 1px solid #ddd }
td:nth-child(n+3) { overflow-wrap: anywhere }
"""


def render(title: str, results: Sequence[Result]) -> str:
    figures = "".join(
        _figure(name, draw, results)
        for name, draw in (
            ("ROC curve", _roc),
            ("Score distribution", _distribution),
            ("Learning curve", _learning),
        )
    )
    wrong = sorted((result for result in results if result.is_wrong), key=lambda r: r.score.value)
    lost = [result for result in reversed(wrong) if result.entry.label == "ham"]
    missed = [result for result in wrong if result.entry.label == "spam"]
    text = escape("\n".join(summary(results)))
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        f"<style>{STYLE}</style><h1>{escape(title)}</h1><section><pre>{text}</pre>{figures}</section>"
        f"<h2>Worst mistakes: good mail lost</h2>{_table(lost)}"
        f"<h2>Worst mistakes: spam missed</h2>{_table(missed)}</html>"
    )


def _figure(
    name: str, draw: Callable[[Axes, Sequence[Result]], None], results: Sequence[Result]
) -> str:
    figure = Figure(figsize=(5.4, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.set_title(name)
    axes.grid(alpha=0.25)
    draw(axes, results)
    image = io.BytesIO()
    figure.savefig(image, format="svg")
    encoded = base64.b64encode(image.getvalue()).decode()
    return f'<img alt="{name}" src="data:image/svg+xml;base64,{encoded}">'


def _roc(axes: Axes, results: Sequence[Result]) -> None:
    spam, good = sorted_scores(results, "spam"), sorted_scores(results, "ham")
    if len(spam) and len(good):
        lost = 100 * np.arange(len(good)) / len(good)
        missed = 100 * spam.searchsorted(good[::-1], "right") / len(spam)
        axes.step(lost, missed, where="post", color=GOOD_COLOUR)
    # Logarithmic away from zero, since everything of interest is in the corner.
    ticks = [0, 0.01, 0.1, 1, 10, 100]
    axes.set_xscale("symlog", linthresh=0.01, linscale=0.5)
    axes.set_yscale("symlog", linthresh=0.01, linscale=0.5)
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(
        xlim=(-0.001, 100),
        ylim=(100, -0.001),
        xlabel="good mail lost (%)",
        ylabel="spam missed (%)",
    )


def _distribution(axes: Axes, results: Sequence[Result]) -> None:
    low, high = np.quantile([result.score.value for result in results], [0.002, 0.998])
    bins = np.linspace(low, max(high, low + 1), 70).tolist()
    for scores, name, colour in (
        (sorted_scores(results, "ham"), "good", GOOD_COLOUR),
        (sorted_scores(results, "spam"), "spam", SPAM_COLOUR),
    ):
        if len(scores):
            axes.hist(scores.clip(low, high), bins, label=name, color=colour, alpha=0.6, log=True)
    axes.set(xlabel="score", ylabel="messages")
    axes.legend()


def _learning(axes: Axes, results: Sequence[Result]) -> None:
    is_spam = np.array([result.entry.label == "spam" for result in results])
    is_wrong = np.array([result.is_wrong for result in results])
    for kind, name, colour in (
        (is_spam, "spam missed", SPAM_COLOUR),
        (~is_spam, "good mail lost", GOOD_COLOUR),
    ):
        axes.plot(
            100 * (kind & is_wrong).cumsum() / kind.cumsum().clip(1), label=name, color=colour
        )
    ticks = [0, 0.1, 1, 10, 100]
    axes.set_yscale("symlog", linthresh=0.1, linscale=0.5)
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(ylim=(-0.01, 110), xlabel="messages scored", ylabel="so far (%)")
    axes.legend()


def _table(mistakes: Sequence[Result]) -> str:
    rows = ["<tr><th>Score<th>Verdict<th>File<th>From<th>Subject"]
    for entry, score in mistakes[:WORST]:
        envelope = read_envelope(read_message(entry.source))
        cells = (
            f"{score.value:.2f}",
            score.verdict,
            entry.source.name,
            envelope.sender,
            envelope.subject,
        )
        rows.append("<tr>" + "".join(f"<td>{escape(cell[:100])}" for cell in cells))
    return f"<table>{''.join(rows)}</table>" if mistakes else "<p>None.</p>"
