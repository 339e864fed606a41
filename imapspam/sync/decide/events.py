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
from imapspam.sync.cases import KEEPING_ROLES, Case, Context, Decision, Presence, Sighting, Withdraw
from imapspam.sync.decide import moves
from imapspam.sync.decide.rescues import is_rescue, rescue_folders, rescued, taken_out
from imapspam.text.provenance import Envelope

UNREAD_PATIENCE = 30 * DAY  # mail that stays unread this long past its settling never settles


def decide_all(cases: Mapping[str, Case], context: Context) -> dict[str, Decision]:
    context = context._replace(rescue_folders=rescue_folders(cases.values(), context.folders))
    decisions = {identity: decide(case, context) for identity, case in cases.items()}
    return {identity: decision for identity, decision in decisions.items() if decision}


def decide(case: Case, context: Context) -> Decision | None:
    """Returns None for a message that is no business of ours."""
    record = case.record
    if _was_put_among_the_unsure(case, context):
        return _among_the_unsure(case, context)
    if context.is_first_run and not record:
        return _on_first_run(case, context)
    if record and record.state == State.MOVING and not _left_the_unsure(case, record, context):
        return moves.moving(case, record, context)
    if record and record.state == State.RETURNING and not _is_back_in_junk(case, context):
        return moves.returning(case, record, context)
    if record and case.arrivals_in(Role.JUNK):
        return Decision(_put_in_junk(case, record, context), case.copies_on_entering_junk())
    if record and record.state in IN_JUNK:
        return _in_junk(case, record, context)
    if _visited_junk(case, context):
        record = record or _new_record(case.sightings[0], State.JUNK, Reason.DELIVERED, context)
        return rescued(case, record, context)
    if not record or (record.state == State.FILED and case.arrivals_in(Role.INBOX)):
        return _first_sight(case, context)
    if case.arrivals_in(Role.INBOX) and record.protection != Protection.FROM_ALL:
        record = _moved_about(case, record)
    if any(sighting.is_touched for sighting in case.live_in(*KEEPING_ROLES)):
        record = record._replace(was_read=True)
    if record.watched:
        return _watched(case, record)
    if record.state in (State.WAITING, State.FILED):
        record = _waiting(case, record, context)
    return moves.finishing_move(case, record, Role.INBOX)


def record_of(
    envelope: Envelope, date: float, state: State, reason: Reason, context: Context
) -> Record:
    is_reply = not context.sent_ids.isdisjoint(envelope.replies_to)
    now = context.now
    return Record(envelope.identity, envelope.for_ledger(), state, reason, date, now, now, is_reply)


def _new_record(sighting: Sighting, state: State, reason: Reason, context: Context) -> Record:
    assert sighting.envelope, "a new copy comes with its headers"
    record = record_of(sighting.envelope, sighting.date, state, reason, context)
    return record._replace(was_read=sighting.is_touched)


def _on_first_run(case: Case, context: Context) -> Decision:
    """Learns the mailbox as it stands, and moves nothing."""
    if in_junk := case.live_in(Role.JUNK):
        record = _new_record(in_junk[0], State.JUNK, Reason.FIRST_RUN, context)
        return Decision(record._replace(task=Task.FIRST_SPAM), case.copies((Role.INBOX,)))
    return _presumed_good(case, context)


def _first_sight(case: Case, context: Context) -> Decision | None:
    """Returns None for a message that is no business of ours."""
    if in_junk := case.arrivals_in(Role.JUNK):
        return Decision(_new_in_junk(case, in_junk[0], context), case.copies((Role.INBOX,)))
    if in_inbox := case.arrivals_in(Role.INBOX):
        return Decision(_new_in_inbox(in_inbox, context), case.copies())
    filed = case.arrivals_in(Role.ARCHIVE, Role.OTHER, Role.TRASH, Role.ALL)
    is_own = any(s.envelope and s.envelope.sender in context.own_addresses for s in filed)
    if not filed or is_own or case.at(Role.JUNK):
        return None
    # Read and filed without passing the inbox, while good lessons are still wanted.
    if context.needs_good_mail and any(seen.is_read for seen in _kept_copies(case, context)):
        return _presumed_good(case, context)
    # All Mail shows every message, and may do so a moment before the inbox does.
    if all(sighting.role == Role.ALL for sighting in filed):
        return None
    # It is remembered so that its turning up in Junk is known for a drag.
    state = State.KEPT if filed[0].is_old else State.FILED
    return Decision(_new_record(filed[0], state, Reason.FILED, context), case.copies())


def _new_in_inbox(arrivals: list[Sighting], context: Context) -> Record:
    record = _new_record(arrivals[0], State.WAITING, Reason.SCORE, context)
    # It was in Junk while we were not looking, or while another machine was.
    if any(sighting.is_marked for sighting in arrivals):
        return _maybe_rescued(record)
    # The user filed it here, or the server brought it into view.
    if arrivals[0].is_old:
        return record._replace(state=State.KEPT, reason=Reason.OLD)
    # The user got to it first.
    if any(sighting.is_touched for sighting in arrivals):
        return record._replace(reason=Reason.TOUCHED, protection=Protection.FROM_PASSES)
    # Its date suggests that it came by way of Junk. That is a guess, which `block` outranks.
    if arrivals[0].is_out_of_order:
        record = _maybe_rescued(record)
    return record._replace(task=Task.JUDGE)


def _new_in_junk(case: Case, arrival: Sighting, context: Context) -> Record:
    record = _new_record(arrival, State.JUNK, Reason.DELIVERED, context)
    # A rebuilt or renamed Junk brought it into view.
    if arrival.is_old and context.folders.junk_is_new:
        return record._replace(reason=Reason.OLD)
    # Another machine moved it, or this one did before a restore.
    if arrival.is_marked:
        return _junked_elsewhere(record, context)
    # The provider delivers only new mail, and to one folder.
    was_kept = arrival.is_old or case.at(Role.INBOX) or (case.lesson and case.lesson.label == "ham")
    if was_kept:
        return _dragged(case, record, context)
    return record._replace(mover=Mover.PROVIDER, task=Task.DELIVERED_SPAM)


def _presumed_good(case: Case, context: Context) -> Decision:
    record = _new_record(case.sightings[0], State.KEPT, Reason.FIRST_RUN, context)
    in_inbox = case.live_in(Role.INBOX)
    record = record._replace(
        task=Task.SCREEN,
        presumed=True,
        watched=bool(in_inbox) and not any(sighting.is_touched for sighting in in_inbox),
    )
    # We once moved it, so it is outside Junk because the user wants it.
    if any(sighting.is_marked for sighting in case.sightings):
        record = record._replace(protection=Protection.FROM_ALL)
    return Decision(record, case.copies())


def _is_back_in_junk(case: Case, context: Context) -> bool:
    """Tells whether what we are bringing back has gone to Junk again before we saw it arrive."""
    return bool(case.arrivals_in(Role.JUNK)) and not context.folders.junk_is_new


def _was_put_among_the_unsure(case: Case, context: Context) -> bool:
    """Tells whether the folder for unsure mail has a new copy that we did not make."""
    record = case.record
    is_ours = record and record.state == State.MOVING and record.mover == Mover.UNSURE
    folders = {sighting.copy.folder for sighting in case.arrivals_in(Role.JUNK)}
    return folders == {context.folders.unsure} and not is_ours


def _left_the_unsure(case: Case, record: Record, context: Context) -> bool:
    """Tells whether unsure mail has turned up in the real Junk, where we never put it."""
    folders = {sighting.copy.folder for sighting in case.arrivals_in(Role.JUNK)}
    return record.mover == Mover.UNSURE and bool(folders - {context.folders.unsure})


def _among_the_unsure(case: Case, context: Context) -> Decision:
    """Being there teaches nothing, and going back there takes a drag or a rescue back."""
    arrival = case.arrivals_in(Role.JUNK)[0]
    record = case.record or _new_record(arrival, State.JUNK, Reason.UNSURE, context)
    if record.state == State.RESCUED:
        came_from_there, taught = record.mover == Mover.UNSURE, "ham"
    else:
        came_from_there, taught = record.home == context.folders.unsure, "spam"
    is_back = came_from_there and case.lesson and case.lesson.label == taught
    record = _junked_elsewhere(record, context)._replace(
        reason=Reason.UNSURE, mover=Mover.UNSURE, moved_at=None
    )
    return Decision(record, case.copies_on_entering_junk(), (Withdraw(),) if is_back else ())


def _visited_junk(case: Case, context: Context) -> bool:
    """It went to Junk and was copied out between two passes, leaving a deleted copy there."""
    left_a_copy = any(
        sighting.presence == Presence.NEW and not (sighting.is_old and context.folders.junk_is_new)
        for sighting in case.at(Role.JUNK)
    )
    arrivals = case.arrivals_in(Role.INBOX, Role.ARCHIVE, Role.OTHER)
    return left_a_copy and is_rescue(case, arrivals, context)


def _put_in_junk(case: Case, record: Record, context: Context) -> Record:
    """Junk has a new copy that we did not make."""
    if record.state in (State.MOVING, *IN_JUNK) and _left_the_unsure(case, record, context):
        return _dragged(case, record, context)._replace(home=context.folders.unsure)
    # It was junk already: Junk was renamed, or the user has put back what they had cleared out.
    if record.state in IN_JUNK and not case.at(Role.INBOX):
        return record
    # Another machine moved it. But what we have brought back bears our keyword already.
    is_marked = any(sighting.is_marked for sighting in case.arrivals_in(Role.JUNK))
    was_never_out = (
        record.state in (State.WAITING, State.FILED, State.KEPT) and record.mover == Mover.UNKNOWN
    )
    if is_marked and was_never_out:
        return _junked_elsewhere(record, context)
    return _dragged(case, record, context)


def _in_junk(case: Case, record: Record, context: Context) -> Decision:
    outside = taken_out(case)
    if is_rescue(case, outside, context):
        return rescued(case, record, context)
    # It was filed or deleted. Only a later move out of that folder could be a rescue.
    if outside and not case.may_be_in(Role.JUNK, Role.TRASH):
        return Decision(record._replace(state=State.JUNK), case.copies_on_entering_junk())
    # Our move has stood for long enough, and the user is not half way through a rescue.
    if record.state == State.JUNKED and record.changed_at < context.settle_before and not outside:
        there = case.live_in(Role.JUNK)
        # What is read there and left may be a code that the user needed.
        was_needed = record.mover != Mover.SWEEP and any(seen.is_touched for seen in there)
        task = (
            Task.SETTLE_SPAM if there and not was_needed and record.mover != Mover.UNSURE else None
        )
        record = record._replace(state=State.JUNK, task=task)
    return moves.finishing_move(case, record, Role.JUNK, fresh_in=KEEPING_ROLES)


def _moved_about(case: Case, record: Record) -> Record:
    """Mail that we know has a new UID in the inbox, so the user has put it there."""
    if any(sighting.is_marked for sighting in case.arrivals_in(Role.INBOX)):
        return _maybe_rescued(record)
    if record.state == State.WAITING:
        return record._replace(reason=Reason.TOUCHED, protection=Protection.FROM_PASSES)
    return record


def _watched(case: Case, record: Record) -> Decision:
    """It was presumed good while it lay unread in the inbox."""
    is_read = any(sighting.is_touched for sighting in case.sightings)
    if case.may_be_in(Role.INBOX) and not is_read:
        return Decision(record, case.copies())
    record = record._replace(watched=False)
    is_filed = case.may_be_in(*KEEPING_ROLES) and not case.may_be_in(Role.TRASH)
    if is_read or is_filed:
        return Decision(record, case.copies())
    record = record._replace(reason=Reason.DELETED_UNREAD, presumed=False, task=None)
    decision = Decision(record, case.copies())
    is_only_presumed = case.lesson and case.lesson.source == Origin.SETTLED
    return decision.then(Withdraw()) if is_only_presumed else decision


def _waiting(case: Case, record: Record, context: Context) -> Record:
    # A correction has called its verdict into question, or its content failed to come before.
    is_unprotected = record.protection == Protection.NONE
    if record.task == Task.JUDGE and is_unprotected and case.is_untouched_in(Role.INBOX):
        return record
    record = record._replace(task=None)
    if record.changed_at >= context.settle_before:
        return record
    # The user has read it, and kept or filed it.
    if any(sighting.is_read for sighting in _kept_copies(case, context)):
        return record._replace(state=State.KEPT, task=Task.SETTLE_HAM)
    # Server rules can file so much that each message gets only one look.
    if record.state == State.FILED or record.changed_at < context.settle_before - UNREAD_PATIENCE:
        return record._replace(state=State.KEPT)
    return record


def _dragged(case: Case, record: Record, context: Context) -> Record:
    """Records that the user has put a message in Junk."""
    may_be_clients = any(
        sighting.has_junk_keyword and not sighting.is_touched
        for sighting in case.arrivals_in(Role.JUNK)
    )
    return record._replace(
        state=State.JUNK,
        reason=Reason.DRAGGED,
        mover=Mover.CLIENT if may_be_clients else Mover.USER,
        task=Task.DRAGGED_SPAM,
        home=_home_of(case, context),
        changed_at=context.now,
        missed_at=context.now,
        moved_at=None,
        protection=Protection.NONE,
        presumed=False,
        watched=False,
    )


def _home_of(case: Case, context: Context) -> str:
    """Returns the folder in which the user kept a dragged message, if that is known."""
    # Spam may be reported from an unknown Trash, and then be deleted into it again.
    was_good = case.lesson and case.lesson.label == "ham"
    own = case.at(Role.OTHER) if was_good or context.folders.has_trash else []
    homes = case.at(Role.INBOX) or case.at(Role.ARCHIVE) or own or case.at(Role.ALL)
    return homes[0].copy.folder if homes else ""


def _junked_elsewhere(record: Record, context: Context) -> Record:
    """Records another machine's move, which settles like one of our own."""
    return record._replace(
        state=State.JUNKED,
        reason=Reason.OTHER_MACHINE,
        task=None,
        changed_at=context.now,
        presumed=False,
        watched=False,
    )


def _maybe_rescued(record: Record) -> Record:
    return record._replace(reason=Reason.MAYBE_RESCUED, protection=Protection.FROM_ALL)


def _kept_copies(case: Case, context: Context) -> list[Sighting]:
    """Returns the live copies in folders that are not likely to be the user's Trash."""
    if case.may_be_in(Role.JUNK, Role.TRASH):  # a server rule may have left a copy elsewhere
        return case.live_in(Role.INBOX)
    own = [Role.OTHER] if context.folders.has_trash else []
    return case.live_in(Role.INBOX, Role.ARCHIVE, Role.ALL, *own)
