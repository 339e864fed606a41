"""How the filter would have done on the user's own latest mail."""

from typing import NamedTuple

from imapspam.batches import in_batches
from imapspam.config import Filter
from imapspam.evaluation.replay import Learner
from imapspam.scoring.document import Document
from imapspam.scoring.verdict import Label
from imapspam.store.lessons import Lessons

LATEST: dict[Label, int] = {"spam": 200, "ham": 400}


class Backtest(NamedTuple):
    spam: int
    caught: int
    good: int
    junked: int


def backtest(stored: Lessons, settings: Filter) -> Backtest:
    """Scores the latest lessons, each by those before it. At most half of each kind is scored."""
    lessons = stored.all()
    documents = stored.documents(lesson.identity for lesson in lessons)
    learner = Learner(settings)
    paced: list[tuple[float, Document, Label]] = []
    for label, most in LATEST.items():
        of_kind = [documents[lesson.identity] for lesson in lessons if lesson.label == label]
        scored = min(most, len(of_kind) // 2)
        earlier, latest = of_kind[: len(of_kind) - scored], of_kind[len(of_kind) - scored :]
        for some in in_batches(earlier):
            learner.learn([(document, label) for document in some])
        # A first run learns folder by folder, while mail of both kinds arrives side by side.
        paced += [(number / scored, document, label) for number, document in enumerate(latest)]
    arrivals = [(document, label) for _, document, label in sorted(paced, key=lambda item: item[0])]
    junked: dict[Label, list[bool]] = {"spam": [], "ham": []}
    for (_, label), score in zip(arrivals, learner.score_then_learn(arrivals), strict=True):
        junked[label].append(score.verdict == "spam")
    spam, good = junked["spam"], junked["ham"]
    return Backtest(len(spam), sum(spam), len(good), sum(good))
