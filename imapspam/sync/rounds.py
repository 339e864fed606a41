"""A pass: rounds of observe, decide and act, until nothing is left to move.

A move is confirmed by the next round seeing its copy, exactly as the next pass would after a
crash. So recovery is not a rare path, and no server's COPYUID has to be believed.
"""

import time
from collections.abc import Iterable, Set

from imapspam.config import Account, Filter
from imapspam.imap.folders import INBOX, Role
from imapspam.imap.mailbox import Mailbox
from imapspam.store.database import Database
from imapspam.store.ledger import MAILBOX, Ledger
from imapspam.store.readiness import MIN_HAM, missing_lessons, read_totals
from imapspam.store.records import Task
from imapspam.sync import schedule
from imapspam.sync.act.move import carry_out, claim_keyword
from imapspam.sync.cases import Case, Observation
from imapspam.sync.decide.context import Context
from imapspam.sync.decide.events import decide_all, screening_again
from imapspam.sync.decisions import Decision, Move, Return, Withdraw
from imapspam.sync.desk import Desk
from imapspam.sync.observe.contacts import own_addresses
from imapspam.sync.observe.first_look import observe_first
from imapspam.sync.observe.listing import Listing
from imapspam.sync.observe.survey import Scope, observe, observe_messages, recall_messages
from imapspam.sync.report import Progress, Report
from imapspam.sync.unreadable import Unreadable

MAX_ROUNDS = 4


class WorkAhead(Exception):
    """A light pass has come to mail that must be read, or to work that needs the model."""


def has_run(database: Database) -> bool:
    return schedule.LAST_PASS.read(database) is not None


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
        now = time.time()
        self.desk = Desk(mailbox, database, Ledger(database), Unreadable(database, now), now)
        self.account, self.settings, self.report, self.progress = (
            account,
            settings,
            report,
            progress,
        )
        self._listing = Listing(mailbox, database, account)
        self._transferred: set[str] = set()
        self._is_light = self._defers_tasks = False
        if MAILBOX.read(database) != account.mailbox:
            with database.transaction():
                self.desk.ledger.distrust_uids()  # UIDVALIDITY can be the same in two mailboxes
                claim_keyword(database)
                MAILBOX.write(database, account.mailbox)

    def run(self, light: bool = False) -> None:
        """Makes the pass. A `light` one raises WorkAhead in place of loading the model."""
        self._is_light = light
        self._rounds()
        self._screen_again()

    def catch_up(self) -> None:
        """Notes what has happened and finishes our moves, but leaves tasks for the next pass."""
        self._defers_tasks = True
        self._rounds()

    def rehearse(self) -> None:
        """Does everything but change the mailbox. The database should be a scratch copy."""
        self._listing.refresh()
        decisions = self._observe_and_decide(may_settle=True)[1].values()
        self.report.moved = [decision.record for decision in decisions if decision.action(Move)]
        self.report.returned = [d.record for d in decisions if d.action(Return)]
        self._screen_again()

    def look_at(self, identities: Set[str]) -> Observation:
        return observe_messages(self.desk, self._listing, identities)

    def request(self, seen: Observation, decisions: Iterable[Decision]) -> None:
        """Stores decisions that the user asked for, and runs the rounds that carry them out."""
        self._commit(seen, {decision.record.identity: decision for decision in decisions})
        self.catch_up()

    def _rounds(self) -> None:
        self._listing.may_create_junk = True
        self._transferred.clear()
        for number in range(MAX_ROUNDS):
            seen, decisions = self._observe_and_decide(number == 0 and not self._defers_tasks)
            junk = seen.cursors[self._listing.folders(Role.JUNK)[0]]
            moves = carry_out(self.desk, decisions.values(), seen.cursors[INBOX], junk)
            self.report.moved += moves.to_junk
            self.report.returned += moves.to_inbox
            self._transferred |= {record.identity for record in (*moves.to_junk, *moves.to_inbox)}
            if not moves.must_look_again:
                break

    def _observe_and_decide(self, may_settle: bool) -> tuple[Observation, dict[str, Decision]]:
        desk = self.desk
        scope = schedule.scope_of(desk.database, self.settings, desk.now, may_settle)
        if has_run(desk.database):
            seen = observe(desk, self._listing, scope)
        else:
            self.report.first_run = True
            seen = observe_first(desk, self._listing, self.account.username.lower())
        decisions = decide_all(seen.cases, self._context(seen, scope))
        return seen, self._commit(seen, decisions, scope)

    def _context(self, seen: Observation, scope: Scope) -> Context:
        database, ledger = self.desk.database, self.desk.ledger
        if seen.contacts:
            with database.transaction():
                ledger.add_contacts(seen.contacts)
        envelopes = [
            s.envelope for case in seen.cases.values() for s in case.sightings if s.envelope
        ]
        references = (reference for envelope in envelopes for reference in envelope.replies_to)
        return Context(
            self.desk.now,
            seen.signs,
            since_last_pass=self.desk.now - scope.last_pass,
            settle_before=scope.settle_before,
            is_first_run=not has_run(database),
            needs_good_mail=read_totals(database).ham < MIN_HAM,
            allow_changed=scope.allow_changed,
            own_addresses=own_addresses(ledger, self.account, (e.sender for e in envelopes)),
            sent_ids=ledger.known_contacts("message-id", references),
            transferred=self._transferred,
        )

    def _commit(
        self, seen: Observation, decisions: dict[str, Decision], scope: Scope | None = None
    ) -> dict[str, Decision]:
        """Concludes the tasks, and stores the decisions with all that led to them in one step."""
        desk, database = self.desk, self.desk.database
        tasks = {
            identity: d
            for identity, d in decisions.items()
            if d.record.task and not self._defers_tasks
        }
        needs_model = tasks or any(decision.action(Withdraw) for decision in decisions.values())
        if needs_model:
            if self._is_light:
                raise WorkAhead
            # numpy and the parsers load only when there is mail to read.
            from imapspam.sync.act.learn import Teacher
            from imapspam.sync.observe.download import download

            documents = download(desk, seen, tasks, self.progress)
        with database.transaction():
            changed = [d for i, d in decisions.items() if _is_news(d, seen.cases[i])]
            desk.ledger.save([d.record for d in changed], [c for d in changed for c in d.copies])
            desk.ledger.save_cursors(seen.cursors)
            if needs_model:
                teacher = Teacher(desk, self.account, self.settings, self.report)
                teacher.learn(decisions)
                decisions = decisions | teacher.finish_tasks(tasks, seen.cases, documents)
                teacher.save()
            if any(decision.record.task == Task.SCREEN for decision in tasks.values()):
                schedule.note_screening(database)
            if scope:
                schedule.note_round(database, self.settings, scope, seen, desk.now)
            warnings = desk.unreadable.save()
        self.report.warnings += warnings
        self.report.missing = missing_lessons(read_totals(database))
        return decisions

    def _screen_again(self) -> None:
        """Withdraws the presumed lessons that now look like spam, and restores those that don't."""
        if not schedule.screening_is_due(self.desk.database):
            return
        records = self.desk.ledger.presumed()
        seen = recall_messages(self.desk, self._listing, {record.identity for record in records})
        self._commit(seen, screening_again(seen.cases))
        schedule.note_screening(self.desk.database)


def _is_news(decision: Decision, case: Case) -> bool:
    """Tells whether the ledger says anything else than the decision does."""
    return (
        decision.record != case.record
        or decision.copies != tuple(sighting.copy for sighting in case.sightings)
        or any(sighting.envelope for sighting in case.sightings)
    )
