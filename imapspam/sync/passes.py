"""A pass: rounds that observe, decide, read, conclude, store and move, until nothing is left.

A move is confirmed by the next round seeing its copy, exactly as the next pass would after a
crash. So recovery is not a rare path, and no server's COPYUID has to be believed. Likewise, what a
correction means for earlier mail is stored as tasks, which the next round takes up.
"""

import time
from collections.abc import Collection, Mapping, Set
from typing import TYPE_CHECKING

from imapspam.config import Account, Filter
from imapspam.imap.folders import Role
from imapspam.imap.mailbox import FolderView, Mailbox
from imapspam.imap.watching import WATCHED, summary
from imapspam.store.database import Database
from imapspam.store.ledger import MAILBOX, OUTDATED, Ledger
from imapspam.store.readiness import MIN_HAM, missing_lessons, read_totals
from imapspam.store.records import IN_JUNK, State, Task
from imapspam.sync import moving, observing, schedule
from imapspam.sync.cases import Context, Decision, Move, Observation, Return, Withdraw
from imapspam.sync.decide.conclusions import JUNK_HINDSIGHT, follow_up, news_of
from imapspam.sync.decide.events import decide_all
from imapspam.sync.folders import Folders
from imapspam.sync.recalling import with_contacts
from imapspam.sync.report import Progress, Report
from imapspam.sync.scanning import Scanner
from imapspam.sync.unreadable import Unreadable

if TYPE_CHECKING:
    from imapspam.scoring.document import Document
    from imapspam.sync.downloading import Downloader
    from imapspam.sync.headers import KnownEnvelopes

MAX_ROUNDS = 5
READ_AGAIN_AT_ONCE = 1000  # messages in each pass after an upgrade

Decisions = Mapping[str, Decision]


class Pass:
    def __init__(
        self,
        mailbox: Mailbox,
        database: Database,
        account: Account,
        settings: Filter,
        report: Report,
        progress: Progress,
    ) -> None:
        self.database, self.ledger = database, Ledger(database)
        self.account, self.settings, self.report = account, settings, report
        self.now, self._progress = time.time(), progress
        self._folders = Folders(mailbox, database, account)
        self._unreadable = Unreadable(database, self.now)
        self._transferred: set[str] = set()  # moved or copied, with the server's OK
        self._envelopes: KnownEnvelopes = {}
        self._is_rehearsal = False
        if MAILBOX.read(database) != account.mailbox:
            with database.transaction():
                self.ledger.distrust_uids()  # UIDVALIDITY can be the same in two mailboxes
                moving.claim_keyword(database)
                MAILBOX.write(database, account.mailbox)

    def run(self, after_deaths: bool = False) -> None:
        """After passes that died, it reads one message at a time to set the cause aside."""
        self._unreadable.suspects_all = after_deaths
        if outdated := OUTDATED.read(self.database):
            self._read_again(outdated)
        self._rounds(with_tasks=True)
        if self._transferred:
            self._report_what_is_left()

    def catch_up(self) -> None:
        """Notes what has happened and finishes our moves, but leaves tasks for the next pass."""
        self._rounds(with_tasks=False)

    def rehearse(self) -> None:
        """Does everything but change the mailbox. The database should be a scratch copy."""
        self._is_rehearsal, self._folders.may_create = True, False
        self._folders.refresh()
        self._rounds(with_tasks=True)

    def look_at(self, identities: Set[str]) -> Observation:
        return observing.observe_messages(self._scanner(last_pass=0), identities)

    def request(self, seen: Observation, decisions: Collection[Decision]) -> None:
        """Stores decisions that the user asked for, and runs the rounds that carry them out."""
        with self.database.transaction():
            self._conclude(
                seen, {d.record.identity: d for d in decisions}, {}, {}, Context(self.now)
            )
        self.catch_up()

    def downloader(self, seen: Observation) -> "Downloader":
        from imapspam.sync.downloading import Downloader  # a quiet pass loads no parser

        return Downloader(self._folders, self._unreadable, seen)

    def read(self, seen: Observation, identities: Collection[str]) -> "dict[str, Document]":
        if not identities:
            return {}
        return self.downloader(seen).documents(self.database, identities, self._progress)

    def _read_again(self, outdated: list[str]) -> None:
        from imapspam.sync.upgrading import read_again  # only an upgrade needs it

        self.catch_up()  # so that mail which has moved is found
        some = set(outdated[:READ_AGAIN_AT_ONCE])
        read_again(self.database, self.downloader(self.look_at(some)).messages(some), len(some))
        OUTDATED.write(self.database, outdated[READ_AGAIN_AT_ONCE:])

    def _report_what_is_left(self) -> None:
        """Spares the daemon a pass for our own moves, unless another pass might find something."""
        scope = schedule.scope_of(self.database, self.settings, self.now, may_settle=False)
        if not (scope.searching or self.ledger.unfinished()):
            self.report.left = {
                name: summary(Role(c.role), FolderView(c.validity, c.size, c.next_uid))
                for name, c in self.ledger.cursors().items()
                if c.role in WATCHED
            }

    def _rounds(self, with_tasks: bool) -> None:
        self._transferred.clear()
        for number in range(MAX_ROUNDS):
            if not self._round(with_tasks, may_settle=with_tasks and number == 0):
                break

    def _round(self, with_tasks: bool, may_settle: bool) -> bool:
        """Returns whether it has left work for another round."""
        scope = schedule.scope_of(self.database, self.settings, self.now, may_settle)
        seen = self._observe(scope)
        context = self._context(seen, scope)
        decisions = decide_all(seen.cases, context)
        tasks = {i: d for i, d in decisions.items() if d.record.task and with_tasks}
        documents = self.read(seen, tasks)
        with self.database.transaction():
            decisions |= self._conclude(seen, decisions, tasks, documents, context)
            has_follow_ups = self._follow_up(decisions, tasks.keys(), scope)
            self._store_progress(seen, scope)
        has_moves = self._move(seen, decisions.values())
        return has_moves or (has_follow_ups and with_tasks)

    def _scanner(self, last_pass: float) -> Scanner:
        return Scanner(
            self._folders, self.database, self._unreadable, self.now, last_pass, self._envelopes
        )

    def _observe(self, scope: schedule.Scope) -> Observation:
        scanner = self._scanner(scope.last_pass)
        if scope.is_first_run:
            self.report.first_run = True
            return observing.observe_first(scanner, self.account.username)
        return observing.observe(scanner, scope)

    def _context(self, seen: Observation, scope: schedule.Scope) -> Context:
        context = Context(
            self.now,
            seen.folders,
            scope.settle_before,
            scope.is_first_run,
            needs_good_mail=read_totals(self.database).ham < MIN_HAM,
            transferred=self._transferred,
        )
        return with_contacts(context, seen, self.ledger, self.account)

    def _conclude(
        self,
        seen: Observation,
        decisions: Decisions,
        tasks: Decisions,
        documents: "Mapping[str, Document]",
        context: Context,
    ) -> dict[str, Decision]:
        """Stores the decisions, and returns what those among them that have tasks come to."""
        news = (d for identity, d in decisions.items() if d.is_news(seen.cases[identity]))
        self.ledger.save([(decision.record, decision.copies) for decision in news])
        self.ledger.add_contacts(seen.contacts)
        if not tasks and not any(decision.action(Withdraw) for decision in decisions.values()):
            return {}
        from imapspam.sync.learning import Learner  # a quiet pass loads no numpy

        learner = Learner(self.database, self.account, self.settings, self.report)
        learner.learn(decisions)
        concluded = learner.conclude(tasks, seen.cases, documents, context)
        learner.save()
        return concluded

    def _follow_up(self, decisions: Decisions, done: Set[str], scope: schedule.Scope) -> bool:
        """Gives tasks to the mail whose verdict may have changed. Returns whether there is any."""
        due = []
        if any(news := news_of(decisions.values(), scope.allows_more)):
            recent = self.ledger.in_state(State.WAITING, *IN_JUNK, since=self.now - JUNK_HINDSIGHT)
            due += [(record, follow_up(record, news, self.now)) for record in recent]
        if schedule.take_screening(self.database, scope):
            due += [(record, Task.SCREEN) for record in self.ledger.presumed()]
        records = [
            r._replace(task=task) for r, task in due if task and not (r.task or r.identity in done)
        ]
        self.ledger.update(records)
        return bool(records)

    def _store_progress(self, seen: Observation, scope: schedule.Scope) -> None:
        self.ledger.save_cursors(seen.cursors)
        schedule.note_round(self.database, self.settings, scope, seen, self.now)
        self.report.warnings += self._unreadable.save() + self._folders.warnings
        self._folders.warnings = []
        self.report.missing = missing_lessons(read_totals(self.database))

    def _move(self, seen: Observation, decisions: Collection[Decision]) -> bool:
        """Returns whether it set out to move anything, which another round must confirm."""
        planned = [d.record for d in decisions if d.action(Move) or d.action(Return)]
        moved = moving.carry_out(self._folders, self.database, seen.cursors, decisions, self.now)
        for record in planned if self._is_rehearsal else moved:
            self._transferred.add(record.identity)
            (self.report.moved if record.state == State.MOVING else self.report.returned).append(
                record
            )
        return bool(planned) and not self._is_rehearsal
