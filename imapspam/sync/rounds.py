"""A pass: rounds of observe, decide and act, until nothing is left to move.

A move is confirmed by the next round seeing its copy, exactly as the next pass would after a
crash. So recovery is not a rare path, and no server's COPYUID has to be believed.
"""

import time

from imapspam.config import Account, Filter
from imapspam.imap.folders import display_name
from imapspam.imap.mailbox import Mailbox
from imapspam.store.database import Database
from imapspam.store.ledger import Ledger
from imapspam.store.readiness import missing_lessons, read_totals
from imapspam.store.records import DAY
from imapspam.sync.act import act
from imapspam.sync.cases import Case, Decision
from imapspam.sync.contacts import known_senders
from imapspam.sync.decide import Context, decide
from imapspam.sync.first_run import decide_first, observe_first
from imapspam.sync.listing import Listing
from imapspam.sync.observe import Observation, Scope, observe
from imapspam.sync.reader import MAX_STRIKES, Reader
from imapspam.sync.report import Progress, Report
from imapspam.sync.rules import Senders

MAX_ROUNDS = 4
# Every folder is looked at this often, and at each pass for this long after Junk loses a message.
SURVEY_SECONDS = 3600
LEDGER_PERIOD = 90 * DAY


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
        self.database, self.settings, self.report = database, settings, report
        self.ledger = Ledger(database)
        self.now = time.time()
        self.progress = progress
        self._mailbox, self._account = mailbox, account
        self._listing = Listing(mailbox, database, account)
        self._transferred: set[str] = set()
        self._refused: set[tuple[str, int]] = set()
        place = f"{account.username} {account.host}".lower()
        if database.note("mailbox") != place:
            with database.transaction():
                self.ledger.distrust_uids()  # UIDVALIDITY can be the same in two mailboxes
                database.set_note("mailbox", place)

    def run(self, only_moves: bool = False) -> None:
        """With `only_moves`, lessons and verdicts are left for the next pass."""
        self._listing.may_create_junk = True
        self._transferred.clear()
        for number in range(MAX_ROUNDS):
            reader = self._reader()
            decisions = self._decide(reader, only_moves, after_moving=number > 0)
            moved = act(reader, decisions)
            self.report.moved += moved
            self._transferred |= {record.identity for record in moved}
            if not any(decision.transfer for decision in decisions):
                break

    def rehearse(self) -> None:
        """Everything but acting. The database should be a scratch copy."""
        decisions = self._decide(self.reader(), only_moves=False, after_moving=False)
        self.report.moved = [decision.record for decision in decisions if decision.transfer]

    def reader(self) -> Reader:
        self._listing.refresh()
        return self._reader()

    def senders(self, cases: dict[str, Case]) -> Senders:
        envelopes = [s.envelope for case in cases.values() for s in case.sightings if s.envelope]
        records = [case.record for case in cases.values() if case.record]
        return known_senders(self.ledger, self._account, self.settings, envelopes, records)

    def _reader(self) -> Reader:
        reader = Reader(self._mailbox, self.ledger, self._listing, self.now)
        reader.strikes |= dict.fromkeys(self._refused, MAX_STRIKES)  # one try a pass
        return reader

    def _decide(self, reader: Reader, only_moves: bool, after_moving: bool) -> list[Decision]:
        """Observes, decides, and stores the decisions with all that led to them in one step."""
        database = self.database
        last_pass = database.note("last_pass")
        scope = self._scope(last_pass or self.now, only_moves, after_moving)
        first = last_pass is None
        self.report.first_run |= first
        seen = (
            observe_first(reader, self._account.username.lower())
            if first
            else observe(reader, scope)
        )
        if reader.contacts:
            with database.transaction():
                self.ledger.add_contacts(reader.contacts)
        context = Context(
            self.now,
            self.senders(seen.cases),
            scope.settle_before,
            seen.junk_had_visitor,
            seen.reconsider,
            self._transferred,
        )
        choose = decide_first if first else decide
        decisions = {i: d for i, case in seen.cases.items() if (d := choose(case, context))}
        tasks = {i: seen.cases[i] for i, d in decisions.items() if d.record.task and not only_moves}
        documents = {}
        if tasks:  # numpy and the parsers load only when there is mail to read
            from imapspam.store.lessons import Lessons
            from imapspam.sync.content import gather_documents
            from imapspam.sync.tasks import perform_tasks

            documents = gather_documents(reader, database, tasks, self.progress)
        with database.transaction():
            if documents:
                lessons = Lessons(database)
                perform_tasks(
                    decisions, tasks, documents, lessons, self.settings, context, self.report
                )
            for identity in tasks.keys() - documents.keys():
                self._drop_if_hopeless(decisions[identity])
            self._store(reader, seen, scope, list(decisions.values()))
        self.report.missing = missing_lessons(read_totals(database))
        return list(decisions.values())

    def _scope(self, last_pass: float, only_moves: bool, after_moving: bool) -> Scope:
        period = self.settings.settle_days * DAY
        since_survey = self.now - self.database.note("last_survey", 0)
        # A negative age means that the clock was set back.
        settles = not 0 <= since_survey < min(period, SURVEY_SECONDS)
        return Scope(
            min(last_pass, self.now),
            settle_before=self.now - period if settles and not (only_moves or after_moving) else 0,
            searching=self.now - self.database.note("junk_lost_mail", 0) < SURVEY_SECONDS,
            after_moving=after_moving,
        )

    def _drop_if_hopeless(self, decision: Decision) -> None:
        strikes = self.ledger.strikes()
        if all(strikes.get(copy[:2], 0) >= MAX_STRIKES for copy in decision.copies):
            decision.record = decision.record._replace(task=None)

    def _store(
        self, reader: Reader, seen: Observation, scope: Scope, decisions: list[Decision]
    ) -> None:
        changed = [
            decision
            for decision in decisions
            if not _is_unchanged(decision, seen.cases[decision.record.identity], reader.rebuilt)
        ]
        self.ledger.save([d.record for d in changed], [copy for d in changed for copy in d.copies])
        self.ledger.save_cursors(reader.cursors.values(), reader.roles)
        for folder, uid in reader.answered:
            self.ledger.set_strikes(folder, uid, 0)
        for folder, uid in reader.refused:
            strikes = reader.strikes.get((folder, uid), 0)
            self.ledger.set_strikes(folder, uid, strikes + 1)
            self._refused.add((folder, uid))
            if not strikes:
                self.report.warnings.append(unreadable_warning(folder, uid))
        for note, happened in (
            ("last_pass", True),
            ("last_survey", scope.settle_before),
            ("junk_lost_mail", seen.junk_lost_mail),
        ):
            if happened:
                self.database.set_note(note, self.now)
        if scope.settle_before:
            self.ledger.prune(self.now - LEDGER_PERIOD)


def unreadable_warning(folder: str, uid: int) -> str:
    return f"message {uid} in {display_name(folder)} cannot be read, and is left where it is"


def _is_unchanged(decision: Decision, case: Case, rebuilt: set[str]) -> bool:
    return (
        decision.record == case.record
        and decision.copies == [sighting.copy for sighting in case.sightings]
        and not any(s.envelope or s.copy.folder in rebuilt for s in case.sightings)
    )
