"""The part of a round that needs the model: first the lessons, then the verdicts."""

from collections.abc import Mapping

from imapspam.config import Filter
from imapspam.scoring.document import Document
from imapspam.scoring.screening import suspects
from imapspam.scoring.verdict import Label
from imapspam.store.lessons import Lessons, interleaved
from imapspam.store.readiness import missing_lessons
from imapspam.store.records import Lesson, Origin, Reason, Task
from imapspam.sync.cases import Case, Decision
from imapspam.sync.decide import Context, judge
from imapspam.sync.report import Report

_CORRECTIONS: dict[Task, tuple[Label, Origin]] = {
    Task.DRAGGED_SPAM: ("spam", Origin.USER),
    Task.DELIVERED_SPAM: ("spam", Origin.DELIVERY),
    Task.RESCUED_HAM: ("ham", Origin.USER),
}


def perform_tasks(
    decisions: dict[str, Decision],
    cases: Mapping[str, Case],
    documents: Mapping[str, Document],
    lessons: Lessons,
    settings: Filter,
    context: Context,
    report: Report,
) -> None:
    """Updates `decisions`, and clears the task of each that has a document."""
    # By date, then identity: the order sets the weights, and must not depend on how mail came.
    records = sorted(
        (decisions[identity].record for identity in documents),
        key=lambda record: (record.received_at, record.identity),
    )
    by_task = {task: [r.identity for r in records if r.task == task] for task in Task}
    for record in records:
        decisions[record.identity].record = record._replace(task=None)

    def of(identities: list[str]) -> list[Document]:
        return [documents[identity] for identity in identities]

    def teach(*kinds: list[Lesson]) -> None:
        learned = lessons.teach(interleaved(*kinds))
        report.learned += [(lesson, decisions[lesson.identity].record) for lesson in learned]

    teach(*([Lesson(i, *lesson) for i in by_task[task]] for task, lesson in _CORRECTIONS.items()))

    spam, presumed, read = (by_task[t] for t in (Task.SETTLE_SPAM, Task.SCREEN, Task.SETTLE_HAM))
    scores = lessons.model.scores(of(read), settings.method, settings.threshold)
    doubted = {
        identity for identity, score in zip(read, scores, strict=True) if score.verdict == "spam"
    }
    if presumed:
        doubted |= {presumed[index] for index in suspects(of(spam), of(presumed))}
    for identity in doubted:
        decisions[identity].record = decisions[identity].record._replace(reason=Reason.SUSPECT)
    report.suspects += len(doubted)
    teach(
        [Lesson(identity, "spam", Origin.SETTLED) for identity in spam],
        [Lesson(i, "ham", Origin.SETTLED) for i in presumed + read if i not in doubted],
    )
    lessons.save()

    ready = not missing_lessons(lessons.model.totals)
    unread = by_task[Task.JUDGE]
    scores = lessons.model.scores(of(unread), settings.method, settings.threshold)
    for identity, score in zip(unread, scores, strict=True):
        decisions[identity] = judge(decisions[identity], cases[identity], score, ready, context)
        report.judged[identity] = decisions[identity].record
