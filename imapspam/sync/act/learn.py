"""The part of a round that needs the model: concluding tasks, and learning what comes of them."""

from collections.abc import Mapping

from imapspam.scoring.document import Document
from imapspam.store.lessons import Lessons
from imapspam.store.records import Lesson, Reason, Record, Task
from imapspam.sync.cases import Case
from imapspam.sync.decide.conclusions import conclude, without_content
from imapspam.sync.decide.senders import rule_after
from imapspam.sync.decisions import Decision, Learn, Withdraw
from imapspam.sync.desk import Desk
from imapspam.sync.observe.contacts import known_senders
from imapspam.sync.observe.opinions import Adviser

# Each stage is concluded knowing the lessons of those before it.
STAGES = (
    (Task.DRAGGED_SPAM, Task.RESCUED_HAM),
    (Task.DELIVERED_SPAM, Task.FIRST_SPAM),
    (Task.SCREEN, Task.SETTLE_HAM, Task.SETTLE_SPAM),
    (Task.JUDGE, Task.RECONSIDER),
)


class Teacher:
    """Its methods must be called inside one transaction, which ends with `save`."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._report = desk, desk.report
        self._lessons = Lessons(desk.database)
        self._is_saved = True

    def finish_tasks(
        self,
        decisions: Mapping[str, Decision],
        cases: Mapping[str, Case],
        documents: Mapping[str, Document],
    ) -> dict[str, Decision]:
        """Returns what the decisions that have a task come to, all stored and learned."""
        concluded = {
            identity: without_content(decision, cases[identity])
            for identity, decision in decisions.items()
            if identity not in documents
        }
        self._store(concluded)
        for stage in STAGES:
            due = {i: d for i, d in decisions.items() if d.record.task in stage and i in documents}
            if due:
                concluded |= self._conclude_stage(due, cases, documents)
        return concluded

    def learn(self, decisions: Mapping[str, Decision]) -> None:
        """Carries out the actions Learn and Withdraw."""
        lessons = [
            Lesson(identity, action.label, action.source)
            for identity, decision in decisions.items()
            if (action := decision.action(Learn))
        ]
        unwanted = [identity for identity in decisions if decisions[identity].action(Withdraw)]
        if lessons:
            for lesson in self._lessons.teach(lessons):
                self._report.learned.append((lesson, decisions[lesson.identity].record))
        if unwanted:
            self._report.withdrawn += len(self._lessons.withdraw(unwanted))
        self._is_saved &= not (lessons or unwanted)

    def save(self) -> None:
        if not self._is_saved:
            self._lessons.save()
            self._is_saved = True

    def _conclude_stage(
        self,
        due: Mapping[str, Decision],
        cases: Mapping[str, Case],
        documents: Mapping[str, Document],
    ) -> dict[str, Decision]:
        desk, records = self._desk, [decision.record for decision in due.values()]
        senders = known_senders(desk.ledger, desk.account, desk.settings, records)
        adviser = Adviser(desk.database, self._lessons, desk.account, desk.settings)
        if any(map(adviser.needs_score, records)):
            self.save()
        opinions = adviser.on_tasks(records, cases, documents)
        concluded = {
            identity: conclude(decision, cases[identity], opinions[identity], senders, desk.now)
            for identity, decision in due.items()
        }
        self._store(concluded)
        self.learn(concluded)
        for before, (record, _, _) in zip(records, concluded.values(), strict=True):
            if before.task == Task.JUDGE:
                self._report.judged[record.identity] = record
            if record.reason == Reason.SUSPECT and before.reason != Reason.SUSPECT:
                self._report.suspects += 1
        self._report_endings(
            [concluded[r.identity].record for r in records if r.task == Task.DRAGGED_SPAM]
        )
        return concluded

    def _report_endings(self, drags: list[Record]) -> None:
        desk = self._desk
        senders = known_senders(desk.ledger, desk.account, desk.settings, drags)
        for drag in drags:
            rule = rule_after(drag, senders)
            if rule and rule.is_spam and rule.cause == drag.identity:
                self._report.ended.append((drag, rule.scope))

    def _store(self, decisions: Mapping[str, Decision]) -> None:
        self._desk.ledger.save(
            [decision.record for decision in decisions.values()],
            [copy for decision in decisions.values() for copy in decision.copies],
        )
