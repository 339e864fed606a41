"""A pass: rounds of observe, decide and act, until nothing is left to move.

A move is confirmed by the next round seeing its copy, exactly as the next pass would after a
crash. So recovery is not a rare path, and no server's COPYUID has to be believed.

Most passes find nothing, so the modules that decide and act are imported only when needed.
"""

import time
from collections.abc import Set
from typing import TYPE_CHECKING

from imapspam.config import Account, Filter
from imapspam.imap.mailbox import Mailbox
from imapspam.store.database import Database
from imapspam.store.ledger import Ledger
from imapspam.sync import schedule
from imapspam.sync.act.store import store_look, take_up_mailbox
from imapspam.sync.cases import Observation
from imapspam.sync.desk import Desk
from imapspam.sync.observe.listing import Listing
from imapspam.sync.observe.survey import Scope, observe, observe_messages, recall_messages
from imapspam.sync.report import Progress, Report
from imapspam.sync.unreadable import Unreadable

if TYPE_CHECKING:
    from imapspam.sync.decisions import Decision

MAX_ROUNDS = 4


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
        now, listing = time.time(), Listing(mailbox, database, account)
        records = Ledger(database), Unreadable(database, now)
        self.desk = Desk(
            mailbox, listing, database, *records, account, settings, report, progress, now
        )
        take_up_mailbox(self.desk)

    def run(self, light: bool = False) -> None:
        """Makes the pass. A `light` one raises WorkAhead in place of loading the model."""
        self.desk.is_light = light
        self._rounds()
        self._screen_again()

    def catch_up(self) -> None:
        """Notes what has happened and finishes our moves, but leaves tasks for the next pass."""
        self.desk.defers_tasks = True
        self._rounds()

    def rehearse(self) -> None:
        """Does everything but change the mailbox. The database should be a scratch copy."""
        self.desk.is_rehearsal = True
        self.desk.listing.refresh()
        self._round(may_settle=True)
        self._screen_again()

    def look_at(self, identities: Set[str]) -> Observation:
        return observe_messages(self.desk, identities)

    def request(self, seen: Observation, decisions: "list[Decision]") -> None:
        """Stores decisions that the user asked for, and runs the rounds that carry them out."""
        from imapspam.sync.act.commit import commit

        commit(self.desk, seen, {decision.record.identity: decision for decision in decisions})
        self.catch_up()

    def _rounds(self) -> None:
        self.desk.listing.may_create_junk = True
        self.desk.transferred.clear()
        for number in range(MAX_ROUNDS):
            if not self._round(may_settle=number == 0 and not self.desk.defers_tasks):
                break

    def _round(self, may_settle: bool) -> bool:
        """Returns whether it set out to move anything, which another round must confirm."""
        desk = self.desk
        scope = schedule.scope_of(desk.database, desk.settings, desk.now, may_settle)
        seen = self._observe(scope)
        if not seen.cases:
            store_look(desk, seen, scope)
            return False
        from imapspam.sync.act.commit import commit
        from imapspam.sync.act.move import carry_out
        from imapspam.sync.decide.events import decide_all
        from imapspam.sync.observe.contacts import context_of

        decisions = decide_all(seen.cases, context_of(desk, seen, scope))
        decisions = commit(desk, seen, decisions, scope)
        return carry_out(desk, seen, decisions.values())

    def _observe(self, scope: Scope) -> Observation:
        if schedule.has_run(self.desk.database):
            return observe(self.desk, scope)
        from imapspam.sync.observe.first_look import observe_first

        self.desk.report.first_run = True
        return observe_first(self.desk)

    def _screen_again(self) -> None:
        """Withdraws the presumed lessons that now look like spam, and restores those that don't."""
        desk = self.desk
        if schedule.screening_is_due(desk.database):
            from imapspam.sync.act.commit import commit
            from imapspam.sync.decide.events import screening_again

            seen = recall_messages(desk, {record.identity for record in desk.ledger.presumed()})
            commit(desk, seen, screening_again(seen.cases))
            schedule.note_screening(desk.database)
