"""How the filter would have done on the user's own latest mail."""

from typing import NamedTuple

from imapspam.batches import in_batches
from imapspam.config import Filter
from imapspam.evaluation.replay import replay
from imapspam.store.lessons import Lessons

LATEST = {"spam": 200, "ham": 400}


class Backtest(NamedTuple):
    spam: int
    caught: int
    good: int
    junked: int


def backtest(stored: Lessons, settings: Filter) -> Backtest:
    """Each lesson is scored by those before it. At most the later half of each kind counts."""
    lessons = stored.all()
    documents = stored.documents(lesson.identity for lesson in lessons)
    batches = in_batches([documents[lesson.identity] for lesson in lessons])
    scores = list(replay(batches, [lesson.label for lesson in lessons], settings, train=None))
    figures: list[int] = []
    for label, most in LATEST.items():
        of_kind = [
            s for s, lesson in zip(scores, lessons, strict=True) if s and lesson.label == label
        ]
        latest = of_kind[len(of_kind) - min(most, len(of_kind) // 2) :]
        figures += len(latest), sum(score.verdict == "spam" for score in latest)
    return Backtest(*figures)
