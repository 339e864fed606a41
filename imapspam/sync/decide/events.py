"""The first half of a decision: what has happened to a message, going by where its copies are.

Where the outcome depends on the content too, the record gets a task, and `conclude` in
conclusions.py makes the second half.
"""

from collections.abc import Mapping

from imapspam.imap.folders import Role
from imapspam.store.records import (
    DAY,
    IN_JUNK,
    Mover,
    Origin,
    Protection,
    Reason,
    Record,
    State,
    Task,
)
from imapspam.sync.cases import INBOX_HINDSIGHT, JUNK_HINDSIGHT, KEEPING_ROLES, Case, Presence
from imapspam.sync.decide import moves, newcomers
from imapspam.sync.decide.context import Context
from imapspam.sync.decide.records import copies_of, copies_on_entering_junk, new_record
from imapspam.sync.decide.rescues import is_rescue, rescue_folders, rescued, taken_out
from imapspam.sync.decisions import Decision, Withdraw

UNREAD_PATIENCE = 30 * DAY  # mail that stays unread this long past its settling never settles


def decide_all(cases: Mapping[str, Case], context: Context) -> dict[str, Decision]:
    """Decides on each case, and then on what the corrections among them mean for the others."""
    context = context._replace(rescue_folders=rescue_folders(cases.values(), context.signs))
    decisions = {
        identity: decision
        for identity, case in cases.items()
        if (decision := decide(case, context))
    }
    kinds = {decision.record.task for decision in decisions.values() if decision.record.task}
    return {
        identity: _with_hindsight(decision, cases[identity], kinds, context)
        for identity, decision in decisions.items()
    }


def decide(case: Case, context: Context) -> Decision | None:
    """Returns None for a message that is no business of ours."""
    record = case.record
    if context.is_first_run and not record:
        return newcomers.on_first_run(case, context)
    if record and record.state == State.MOVING:
        return moves.moving(case, record, context)
    if record and record.state == State.RETURNING:
        return moves.returning(case, record, context)
    if record and case.arrivals_in(Role.JUNK):
        return Decision(_put_in_junk(case, record, context), copies_on_entering_junk(case))
    if record and record.state in IN_JUNK:
        return _in_junk(case, record, context)
    if _visited_junk(case, context):
        record = record or new_record(case.sightings[0], State.JUNK, Reason.DELIVERED, context)
        return rescued(case, record, context)
    if not record or (record.state == State.FILED and case.arrivals_in(Role.INBOX)):
        return newcomers.first_sight(case, context)
    if case.arrivals_in(Role.INBOX) and record.protection != Protection.FROM_ALL:
        record = _moved_about(case, record)
    if any(sighting.is_touched for sighting in case.live_in(*KEEPING_ROLES)):
        record = record._replace(was_read=True)
    if record.watched:
        return _watched(case, record)
    if record.state in (State.WAITING, State.FILED):
        record = _waiting(case, record, context)
    return moves.finishing_move(case, record, Role.INBOX)


def screening_again(cases: Mapping[str, Case]) -> dict[str, Decision]:
    """Has presumed mail screened anew, since what is known of spam has changed."""
    return {
        identity: Decision(case.record._replace(task=Task.SCREEN), copies_of(case))
        for identity, case in cases.items()
        if case.record
    }


def _visited_junk(case: Case, context: Context) -> bool:
    """It went to Junk and was copied out between two passes, leaving a deleted copy there."""
    left_a_copy = any(
        sighting.presence == Presence.NEW and not (sighting.is_old and context.signs.junk_is_new)
        for sighting in case.at(Role.JUNK)
    )
    arrivals = case.arrivals_in(Role.INBOX, Role.ARCHIVE, Role.OTHER)
    return left_a_copy and is_rescue(case, arrivals, context)


def _put_in_junk(case: Case, record: Record, context: Context) -> Record:
    """Junk has a new copy that we did not make."""
    # It was junk already: Junk was renamed, or the user has put back what they had cleared out.
    if record.state in IN_JUNK and not case.at(Role.INBOX):
        return record
    # Another machine moved it. But what we have brought back bears our keyword already.
    is_marked = any(sighting.is_marked for sighting in case.arrivals_in(Role.JUNK))
    was_never_out = (
        record.state in (State.WAITING, State.FILED, State.KEPT) and record.mover == Mover.UNKNOWN
    )
    if is_marked and was_never_out:
        return newcomers.junked_elsewhere(record, context)
    return newcomers.dragged(case, record, context)


def _in_junk(case: Case, record: Record, context: Context) -> Decision:
    outside = taken_out(case)
    if is_rescue(case, outside, context):
        return rescued(case, record, context)
    # It was filed or deleted. Only a later move out of that folder could be a rescue.
    if outside and not case.may_be_in(Role.JUNK, Role.TRASH):
        return Decision(record._replace(state=State.JUNK), copies_on_entering_junk(case))
    # Our move has stood for long enough, and the user is not half way through a rescue.
    if record.state == State.JUNKED and record.changed_at < context.settle_before and not outside:
        there = case.live_in(Role.JUNK)
        # What is read there and left may be a code that the user needed.
        was_needed = record.mover != Mover.SWEEP and any(seen.is_touched for seen in there)
        task = Task.SETTLE_SPAM if there and not was_needed else None
        record = record._replace(state=State.JUNK, task=task)
    return moves.finishing_move(case, record, Role.JUNK, fresh_in=KEEPING_ROLES)


def _moved_about(case: Case, record: Record) -> Record:
    """Mail that we know has a new UID in the inbox, so the user has put it there."""
    if any(sighting.is_marked for sighting in case.arrivals_in(Role.INBOX)):
        return newcomers.maybe_rescued(record)
    if record.state == State.WAITING:
        return record._replace(reason=Reason.TOUCHED, protection=Protection.FROM_PASSES)
    return record


def _watched(case: Case, record: Record) -> Decision:
    """It was presumed good while it lay unread in the inbox."""
    is_read = any(sighting.is_touched for sighting in case.sightings)
    if case.may_be_in(Role.INBOX) and not is_read:
        return moves.finishing_move(case, record, Role.INBOX)
    record = record._replace(watched=False)
    is_filed = case.may_be_in(*KEEPING_ROLES) and not case.may_be_in(Role.TRASH)
    if is_read or is_filed:
        return moves.finishing_move(case, record, Role.INBOX)
    record = record._replace(reason=Reason.DELETED_UNREAD, presumed=False, task=None)
    decision = moves.finishing_move(case, record, Role.INBOX)
    is_only_presumed = case.lesson and case.lesson.source == Origin.SETTLED
    return decision.then(Withdraw()) if is_only_presumed else decision


def _waiting(case: Case, record: Record, context: Context) -> Record:
    # Its content failed to come before.
    if record.task == Task.JUDGE and _may_be_judged(case, record):
        return record
    record = record._replace(task=None)
    if record.changed_at >= context.settle_before:
        return record
    # The user has read it, and kept or filed it.
    if any(sighting.is_read for sighting in newcomers.kept_copies(case, context)):
        return record._replace(state=State.KEPT, task=Task.SETTLE_HAM)
    # Server rules can file so much that each message gets only one look.
    if record.state == State.FILED or record.changed_at < context.settle_before - UNREAD_PATIENCE:
        return record._replace(state=State.KEPT)
    return record


def _with_hindsight(decision: Decision, case: Case, kinds: set[Task], context: Context) -> Decision:
    record = decision.record
    if record.task or record != case.record:
        return decision
    # New spam lessons may show up the rest of their campaign, or take back a rescue.
    has_new_spam = not kinds.isdisjoint((Task.DRAGGED_SPAM, Task.DELIVERED_SPAM))
    is_recent = record.state == State.WAITING and record.changed_at > context.now - INBOX_HINDSIGHT
    if has_new_spam and is_recent and _may_be_judged(case, record):
        return decision._replace(record=record._replace(task=Task.JUDGE))
    # A rescue or a newly allowed sender may clear mail that the user has not yet seen in Junk.
    is_in_doubt = (record.mover == Mover.FILTER and Task.RESCUED_HAM in kinds) or (
        record.mover in (Mover.FILTER, Mover.PROVIDER) and context.allow_changed
    )
    is_recent = record.state in IN_JUNK and record.seen_at > context.now - JUNK_HINDSIGHT
    if is_in_doubt and is_recent and is_unread_in_junk_alone(case):
        return decision._replace(record=record._replace(task=Task.RECONSIDER))
    return decision


def is_unread_in_junk_alone(case: Case) -> bool:
    there = case.live_in(Role.JUNK)
    is_unread = bool(there) and not any(sighting.is_touched for sighting in there)
    return is_unread and not case.may_be_in(Role.INBOX) and not taken_out(case)


def _may_be_judged(case: Case, record: Record) -> bool:
    there = case.live_in(Role.INBOX)
    is_untouched = bool(there) and not any(sighting.is_touched for sighting in there)
    return is_untouched and record.protection == Protection.NONE
