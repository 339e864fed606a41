"""Concludes the tasks of a round, and learns what comes of them."""

from collections.abc import Mapping

from imapspam.config import Account, Filter
from imapspam.scoring.document import Document
from imapspam.store.database import Database
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.records import Lesson, Reason, Record, Task
from imapspam.sync.analysing import Analyser
from imapspam.sync.cases import Case, Context, Decision, Learn, Withdraw
from imapspam.sync.decide.conclusions import STAGES, conclude, needs_score, without_content
from imapspam.sync.decide.senders import Senders, rule_after
from imapspam.sync.recalling import known_senders
from imapspam.sync.report import Report


class Learner:
    """Works inside a round's transaction."""

    def __init__(
        self, database: Database, account: Account, settings: Filter, report: Report
    ) -> None:
        self._ledger, self._lessons = Ledger(database), Lessons(database)
        self._account, self._settings, self._report = account, settings, report
        self._is_saved = True

    def conclude(
        self,
        decisions: Mapping[str, Decision],
        cases: Mapping[str, Case],
        documents: Mapping[str, Document],
        context: Context,
    ) -> dict[str, Decision]:
        """Takes the decisions that have a task, and returns what they come to.

        Each stage is stored and learned at once, because the next one goes by it: a drag ends
        its writer before that writer's new mail is judged.
        """
        concluded = {
            i: without_content(d, cases[i]) for i, d in decisions.items() if i not in documents
        }
        self._ledger.update(decision.record for decision in concluded.values())
        for stage in STAGES:
            due = {i: d for i, d in decisions.items() if d.record.task in stage and i in documents}
            if not due:
                continue
            records = [decision.record for decision in due.values()]
            if any(map(needs_score, records)):
                self.save()
            analyser = Analyser(self._ledger, self._lessons, self._settings)
            senders = self._senders(records)
            analyses = analyser.for_tasks(records, cases, documents, senders)
            done = {i: conclude(d, cases[i], analyses[i], senders, context) for i, d in due.items()}
            self._ledger.save([(decision.record, decision.copies) for decision in done.values()])
            self.learn(done)
            self._tell(records, [decision.record for decision in done.values()])
            concluded |= done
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

    def _senders(self, records: list[Record]) -> Senders:
        return known_senders(self._ledger, self._account, self._settings, records)

    def _tell(self, before: list[Record], after: list[Record]) -> None:
        drags = []
        for old, new in zip(before, after, strict=True):
            if old.task == Task.JUDGE:
                self._report.judged[new.identity] = new
            elif old.task == Task.DRAGGED_SPAM:
                drags.append(new)
            self._report.suspects += new.reason == Reason.SUSPECT and old.reason != Reason.SUSPECT
        senders = self._senders(drags) if drags else Senders()
        for drag in drags:
            rule = rule_after(drag, senders)
            if rule and rule.is_spam and rule.cause == drag.identity:
                self._report.ended.append((drag, rule.scope))
