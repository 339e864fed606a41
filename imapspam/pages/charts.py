"""Bar and line charts as inline SVG.

Positions are percentages, so a chart fits any screen while its text keeps its size. The browser
draws that text, in whatever script it is written.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import htpy as h
import numpy as np

from imapspam.display import plain
from imapspam.language import Phrase

MOST_STEPS = 6  # between the ticks of an axis
BINS_PER_STEP = 5
BAR_FILL = 0.85  # the share of its slot that a group of bars takes
OUTLIERS = 0.005  # the share of the scores at each end that may not stretch the axis


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    linear_below: float | None = None  # if given, the axis is logarithmic above about this value

    def percent(self, value: float) -> float:
        low, high = self.low, self.high
        if unit := self.linear_below:
            low, high, value = (math.asinh(2 * number / unit) for number in (low, high, value))
        return round(100 * (value - low) / (high - low), 1)


class Series(NamedTuple):
    name: str
    colour: Literal["spam", "good", "missed"]
    values: Sequence[float]


def linear_axis(title: str, low: float, high: float) -> Axis:
    """Returns an axis that covers the range in steps of 1, 2 or 5 times a power of ten."""
    least_step = (high - low) / MOST_STEPS
    power = 10.0 ** math.floor(math.log10(least_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least_step)
    ticks = [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
    return Axis(title, ticks[0], ticks[-1], {tick: f"{tick:g}" for tick in ticks})


def log_axis(title: str, first: float, high: float) -> Axis:
    """Returns an axis with ticks at zero, at `first`, and at each tenfold of it up to `high`."""
    ticks = [0, first]
    while ticks[-1] < high:
        ticks.append(round(ticks[-1] * 10, 9))
    return Axis(title, 0, ticks[-1], {tick: f"{tick:g}" for tick in ticks}, first)


def bar_chart(x: Axis, y: Axis, series: Sequence[Series], mark: h.Node = None) -> h.Element:
    """The values of each series are spread evenly over the width, side by side in their slots."""
    bars = []
    for position, (name, colour, values) in enumerate(series):
        slot = 100 / len(values)
        width = BAR_FILL * slot / len(series)
        offset = (1 - BAR_FILL) * slot / 2 + position * width
        bars += [
            h.rect(
                class_=colour,
                x=f"{number * slot + offset:.2f}%",
                y=f"{100 - y.percent(value):.1f}%",
                width=f"{width:.2f}%",
                height=f"{y.percent(value)}%",
            )[h.title[f"{plain(name)}: {value}"]]
            for number, value in enumerate(values)
            if value
        ]
    return _figure(x, y, series, [bars, mark])


def line_chart(x: Axis, y: Axis, x_values: Iterable[float], series: Sequence[Series]) -> h.Element:
    """Draws each series in steps: a value holds until the next one."""
    across, lines = [x.percent(value) for value in x_values], []
    for _, colour, values in series:
        # Of the points that fall on one spot across, the last stands for them all.
        points = dict(zip(across, values, strict=True))
        steps = "".join(f"H{left}V{100 - y.percent(value):.1f}" for left, value in points.items())
        start = 100 - y.percent(values[0]) if values else 0
        lines.append(h.path(class_=colour, d=f"M0 {start:.1f}{steps}"))
    return _figure(x, y, series, h.svg(viewBox="0 0 100 100", preserveAspectRatio="none")[lines])


def score_chart(series: Sequence[Series], threshold: float | None = None) -> h.Element:
    """Draws how many of each series' scores fall in each range. Some series must have a score."""
    scores = [score for _, _, values in series for score in values]
    low, high = np.quantile(scores, [OUTLIERS, 1 - OUTLIERS]).tolist()
    if threshold is not None:
        low, high = min(low, threshold), max(high, threshold)
    x = linear_axis(Phrase("score"), low, max(high, low + 1))
    edges = np.linspace(x.low, x.high, BINS_PER_STEP * (len(x.ticks) - 1) + 1)
    counts = [
        Series(name, colour, np.histogram(np.clip(values, x.low, x.high), edges)[0].tolist())
        for name, colour, values in series
    ]
    y = log_axis(Phrase("messages"), 1, max(max(values) for _, _, values in counts))
    mark = None
    if threshold is not None:
        left = f"{x.percent(threshold)}%"
        mark = h.g(".mark")[
            h.line(x1=left, x2=left, y1="0", y2="100%"),
            h.text(x=left, dy="-.5em", text_anchor="middle")[plain(Phrase("threshold"))],
        ]
    return bar_chart(x, y, counts, mark)


def _figure(x: Axis, y: Axis, series: Sequence[Series], drawing: h.Node) -> h.Element:
    legend = [h.span[h.span(class_=colour)["■ "], plain(name)] for name, colour, _ in series]
    return h.figure[
        h.figcaption[h.span(".remark")[plain(y.title)], legend],
        h.svg(".plot", role="img", aria_label=plain(y.title))[list(_axes(x, y)), drawing],
    ]


def _axes(x: Axis, y: Axis) -> Iterator[h.Element]:
    for value, label in y.ticks.items():
        top = f"{100 - y.percent(value):.1f}%"
        yield h.line(x1="0", x2="100%", y1=top, y2=top)
        yield h.text(y=top, dx="-.5em", dy=".35em", text_anchor="end")[label]
    for value, label in x.ticks.items():
        yield h.text(x=f"{x.percent(value)}%", y="100%", dy="1.4em", text_anchor="middle")[label]
    yield h.text(x="50%", y="100%", dy="2.9em", text_anchor="middle")[plain(x.title)]
