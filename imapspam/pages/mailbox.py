"""The part of the report that is about one account."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import dropwhile, pairwise
from typing import NamedTuple

import htpy as h

from imapspam.config import Filter
from imapspam.display import plain, score_text, when
from imapspam.language import Phrase
from imapspam.pages.charts import MOST_STEPS, Axis, Series, bar_chart, linear_axis, score_chart
from imapspam.pages.frame import remark, section, side_by_side, table
from imapspam.review.listing import recent_decisions
from imapspam.review.senders import sender_entries
from imapspam.scoring import classic
from imapspam.store.database import Database
from imapspam.store.ledger import Ledger
from imapspam.store.readiness import read_threshold
from imapspam.store.records import DAY, IN_JUNK

MOST_WEEKS, FEWEST_WEEKS = 12, 4  # the ledger forgets most mail after 90 days
DOUBT_DAYS = 30  # about as long as providers keep Junk
MOST_ROWS = 100
PLACES = {"junk": Phrase("Junk"), "unsure": Phrase("Unsure"), "inbox": Phrase("Inbox")}


class Week(NamedTuple):
    monday: date
    caught: int
    missed: int
    rescued: int


def article(database: Database, settings: Filter, summary: str, now: float) -> h.Element:
    weeks = _weeks(Ledger(database), now)
    return h.article[
        h.p[plain(summary)],
        _totals(weeks, Ledger(database).brought_back(_start(weeks[0].monday))),
        side_by_side(
            section(Phrase("By week"), _by_week(weeks)),
            section(Phrase("Scores"), _scores(database, settings, _start(weeks[0].monday))),
        ),
        section(Phrase("Doubtful mail"), _doubtful(database, settings, now)),
        section(Phrase("Senders that your drags have settled"), _senders(database, settings)),
    ]


def _weeks(ledger: Ledger, now: float) -> list[Week]:
    """Returns the latest weeks, without the empty ones from before the filter was set up."""
    today = date.fromtimestamp(now)
    next_monday = today + timedelta(days=7 - today.weekday())
    mondays = [next_monday - timedelta(weeks=ago) for ago in range(MOST_WEEKS, -1, -1)]
    since = {monday: ledger.tally(_start(monday)) for monday in mondays}
    weeks = [
        Week(start, **{kind: count - since[end][kind] for kind, count in since[start].items()})
        for start, end in pairwise(mondays)
    ]
    earlier = dropwhile(lambda w: not (w.caught or w.missed or w.rescued), weeks[:-FEWEST_WEEKS])
    return [*earlier, *weeks[-FEWEST_WEEKS:]]


def _start(day: date) -> float:
    return datetime(day.year, day.month, day.day).timestamp()


def _series(weeks: list[Week]) -> list[Series]:
    return [
        Series(Phrase("caught"), "spam", [week.caught for week in weeks]),
        Series(Phrase("missed"), "missed", [week.missed for week in weeks]),
        Series(Phrase("rescued"), "good", [week.rescued for week in weeks]),
    ]


def _totals(weeks: list[Week], brought_back: int) -> h.Node:
    totals = [
        h.div[h.b(class_=colour)[str(sum(values))], plain(name)]
        for name, colour, values in _series(weeks)
    ]
    if brought_back:
        totals.append(h.div[h.b(".good")[str(brought_back)], plain(Phrase("brought back"))])
    meaning = Phrase(
        "In {count} weeks. Caught mail was moved to Junk by the filter, missed mail was dragged "
        "there by you, and rescued mail was dragged out.",
        count=len(weeks),
    )
    return [h.div(".totals")[totals], remark(meaning)]


def _by_week(weeks: list[Week]) -> h.Node:
    series = _series(weeks)
    every = 1 if len(weeks) <= MOST_STEPS else 2  # more dates would not fit on a phone
    middles = {n + 0.5: f"{weeks[n].monday:%m-%d}" for n in range(len(weeks) - 1, -1, -every)}
    x = Axis(Phrase("week from Monday"), 0, len(weeks), middles)
    # A lower axis would have steps of half a message.
    y = linear_axis(Phrase("messages"), 0, max(MOST_STEPS, *(max(s.values) for s in series)))
    numbers = table([x.title, *(s.name for s in series)], reversed(weeks))
    return [bar_chart(x, y, series), h.details[h.summary[plain(Phrase("In numbers"))], numbers]]


def _scores(database: Database, settings: Filter, since: float) -> h.Node:
    junk: list[float] = []
    kept: list[float] = []
    for record in Ledger(database).changed_since(since):
        if record.score is not None:
            (junk if record.state in IN_JUNK else kept).append(record.score)
    if not (junk or kept):
        return remark(Phrase("No new mail has been scored yet."))
    series = [Series(Phrase("kept"), "good", kept), Series(Phrase("in Junk"), "spam", junk)]
    if settings.method != "weighted":
        return score_chart(series, classic.threshold(settings.method, settings.threshold))
    threshold = read_threshold(database, settings.threshold)
    if not threshold:
        return score_chart(series)
    meaning = Phrase(
        "Each message as it scored on arrival. The threshold is now {score}.",
        score=score_text(threshold.value),
    )
    return [score_chart(series, threshold.value), remark(meaning)]


def _doubtful(database: Database, settings: Filter, now: float) -> h.Node:
    rows = [
        (
            when(item.record.received_at),
            PLACES[item.place],
            item.doubt,
            score_text(item.score),
            item.record.sender,
            item.record.subject,
        )
        for item in recent_decisions(database, settings, now - DOUBT_DAYS * DAY)
        if item.doubt
    ]
    headings = [Phrase("Received"), Phrase("In"), Phrase("Doubt"), Phrase("Score")]
    return _mail_table(headings, rows)


def _senders(database: Database, settings: Filter) -> h.Node:
    rows = [
        (
            when(cause.changed_at),
            Phrase("goes to Junk") if is_ended else Phrase("is trusted"),
            cause.sender,
            cause.subject,
        )
        for cause, is_ended, _, _ in sender_entries(database, None, settings)
    ]
    return _mail_table([Phrase("Dragged"), Phrase("Their mail")], rows)


def _mail_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> h.Node:
    """Each row has a cell for each heading, and then a sender and a subject."""
    listed = table([*headings, Phrase("From"), Phrase("Subject")], rows[:MOST_ROWS], "mail")
    if len(rows) <= MOST_ROWS:
        return listed
    return [listed, remark(Phrase("{count} more are not shown.", count=len(rows) - MOST_ROWS))]
