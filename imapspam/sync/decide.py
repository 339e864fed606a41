"""What each event in a mailbox means. Pure: a case goes in, and a decision comes out."""

from collections.abc import Set
from typing import NamedTuple

from imapspam.imap.folders import Role
from imapspam.scoring.verdict import Score
from imapspam.store.records import DAY, IN_JUNK, Copy, Reason, Record, State, Task
from imapspam.sync.cases import KEEPING_ROLES, Case, Decision, Presence, Sighting
from imapspam.sync.rules import Senders, is_trusted, rule_for
from imapspam.text.envelope import Envelope

UNREAD_PATIENCE = 30 * DAY  # mail that stays unread this long past its settling never settles
COPY_PATIENCE = 3600  # a server may show our copy in Junk a little late
# Mail left for one of these reasons is not looked at again when a drag teaches us more.
FINAL_REASONS = (Reason.TOUCHED, Reason.MAYBE_RESCUED, Reason.UNCONFIRMED)


class Context(NamedTuple):
    now: float
    senders: Senders = Senders()
    settle_before: float = 0  # what has lain still since before this time settles
    junk_had_visitor: bool = False  # its UIDs show that something came and went unseen
    reconsider: Set[str] = frozenset()  # recent inbox mail to score again
    transferred: Set[str] = frozenset()  # by this pass, with the server's OK


def decide(case: Case, context: Context) -> Decision | None:
    """None for a message that is no business of ours."""
    record = case.record
    if record is None:
        return _first_sight(case, context)
    if record.state == State.MOVING:
        return _moving(case, record, context)
    if record.state == State.RETURNING:
        return _returning(case, record, context)
    if any(copy.arrived for copy in case.at(Role.JUNK)):
        return _put_in_junk(case, record, context)
    if record.state in IN_JUNK:
        return _in_junk(case, record, context)
    if _visited_junk(case):
        return _rescued(case, record, context)
    if record.state == State.WAITING:
        return _waiting(case, record, context)
    return _finishing_move(case, record, Role.INBOX)


def judge(decision: Decision, case: Case, score: Score, ready: bool, context: Context) -> Decision:
    """The verdict on unread inbox mail."""
    rule = rule_for(decision.record, context.senders)
    is_spam = rule == Reason.BLOCKED if rule else score.verdict == "spam"
    record = decision.record._replace(
        task=None,
        score=score.value,
        verdict=score.verdict,
        reason=Reason.NOT_READY if is_spam and not ready else rule or Reason.SCORE,
    )
    if not (is_spam and ready):
        return Decision(record, decision.copies)
    originals = [sighting.copy for sighting in case.at(Role.INBOX) if sighting.is_live]
    return start_move(record, decision.copies, originals, context.now)


def start_move(record: Record, copies: list[Copy], originals: list[Copy], now: float) -> Decision:
    """The intent to move mail to Junk, which is stored before the move is made."""
    return Decision(
        record._replace(state=State.MOVING, changed_at=now, moved_at=now),
        [copy._replace(moving=copy in originals, fresh=False) for copy in copies],
        transfer=originals,
    )


def new_record(sighting: Sighting, state: State, reason: Reason, context: Context) -> Record:
    assert sighting.envelope, "a new copy comes with its headers"
    return record_of(sighting.envelope, sighting.date, state, reason, context)


def record_of(
    envelope: Envelope, date: float, state: State, reason: Reason, context: Context
) -> Record:
    return Record(
        envelope.identity,
        state,
        reason,
        envelope.sender,
        envelope.subject,
        envelope.forged,
        is_reply=not context.senders.sent_ids.isdisjoint(envelope.replies_to),
        received_at=date,
        seen_at=context.now,
        changed_at=context.now,
    )


def copies_of(case: Case, fresh_in: tuple[Role, ...] = ()) -> list[Copy]:
    """The copies worth remembering. New ones in the given places may turn out to be a rescue."""
    return [
        sighting.copy._replace(fresh=True)
        if sighting.arrived and sighting.role in fresh_in
        else sighting.copy
        for sighting in case.sightings
        if sighting.may_be_live or (sighting.copy.moving and sighting.presence != Presence.GONE)
    ]


def _first_sight(case: Case, context: Context) -> Decision | None:
    if junked := [copy for copy in case.at(Role.JUNK) if copy.arrived]:
        record = new_record(junked[0], State.JUNK, Reason.DELIVERED, context)
        if junked[0].is_old:  # only a rebuilt folder brought it into view
            return Decision(record._replace(reason=Reason.OLD), copies_of(case))
        if case.at(Role.INBOX):  # dragged by COPY before we ever saw it
            record = record._replace(reason=Reason.DRAGGED, task=Task.DRAGGED_SPAM)
        elif is_trusted(record, context.senders):
            record = record._replace(reason=Reason.TRUSTED)
        else:
            record = record._replace(task=Task.DELIVERED_SPAM)
        return Decision(record, copies_of(case, fresh_in=(Role.INBOX,)))
    if _visited_junk(case):
        return _rescued(
            case, new_record(case.sightings[0], State.JUNK, Reason.DELIVERED, context), context
        )
    arrivals = [copy for copy in case.at(Role.INBOX) if copy.arrived]
    if not arrivals:
        return None
    record = new_record(arrivals[0], State.WAITING, Reason.SCORE, context)
    if arrivals[0].is_old:
        record = record._replace(state=State.KEPT, reason=Reason.OLD)
    elif any(copy.is_touched for copy in arrivals):
        record = record._replace(reason=Reason.TOUCHED)
    elif arrivals[0].out_of_order and context.junk_had_visitor:
        record = record._replace(reason=Reason.MAYBE_RESCUED)
    else:
        record = record._replace(task=Task.JUDGE)
    return Decision(record, copies_of(case))


def _visited_junk(case: Case) -> bool:
    """Went into Junk and was copied out again between two passes, leaving a deleted original."""
    return (
        any(copy.presence == Presence.NEW and not copy.is_old for copy in case.at(Role.JUNK))
        and any(copy.arrived for copy in case.at(Role.INBOX, Role.ARCHIVE, Role.OTHER))
        and not _is_discarded(case)
    )


def _is_discarded(case: Case) -> bool:
    return any(copy.may_be_live for copy in case.at(Role.JUNK, Role.TRASH))


def _rescued(case: Case, record: Record, context: Context) -> Decision:
    record = record._replace(
        state=State.RESCUED, reason=Reason.RESCUED, changed_at=context.now, task=Task.RESCUED_HAM
    )
    return Decision(record, _settled_copies(case))


def _put_in_junk(case: Case, record: Record, context: Context) -> Decision:
    """A new copy in Junk that we did not make."""
    if record.state not in IN_JUNK:
        now = context.now
        record = record._replace(
            reason=Reason.DRAGGED, changed_at=now, missed_at=now, moved_at=None
        )
    if record.reason != Reason.TRUSTED or case.at(Role.INBOX):
        record = record._replace(state=State.JUNK, task=Task.DRAGGED_SPAM)
    return Decision(record, _entering_junk(case, keep_moving=False))


def _entering_junk(case: Case, keep_moving: bool) -> list[Copy]:
    """Other folders were last read some time ago, so only the inbox can show a fresh copy yet."""
    fresh = {sighting.copy for sighting in case.at(Role.INBOX) if sighting.arrived}
    return [
        copy._replace(fresh=copy in fresh, moving=copy.moving and keep_moving)
        for copy in copies_of(case)
    ]


def _settled_copies(case: Case) -> list[Copy]:
    live = (sighting.copy for sighting in case.sightings if sighting.may_be_live)
    return [copy._replace(fresh=False, moving=False) for copy in live]


def _in_junk(case: Case, record: Record, context: Context) -> Decision:
    taken_out = any(
        copy.is_live and (copy.copy.fresh or copy.arrived) for copy in case.at(*KEEPING_ROLES)
    )
    if taken_out and not _is_discarded(case):
        return _rescued(case, record, context)
    # While a copy is out, the user may be half way through a rescue.
    if record.state == State.JUNKED and record.changed_at < context.settle_before and not taken_out:
        still_there = any(copy.is_live for copy in case.at(Role.JUNK))
        record = record._replace(state=State.JUNK, task=Task.SETTLE_SPAM if still_there else None)
    return _finishing_move(case, record, Role.JUNK, fresh_in=KEEPING_ROLES)


def _finishing_move(
    case: Case, record: Record, target: Role, fresh_in: tuple[Role, ...] = ()
) -> Decision:
    """Removes the originals of an interrupted move, if its copy is still there."""
    copies = copies_of(case, fresh_in)
    if not any(copy.may_be_live for copy in case.at(target)):
        return Decision(record, [copy._replace(moving=False) for copy in copies])
    confirmed = any(copy.is_live for copy in case.at(target))
    return Decision(record, copies, remove=[copy for copy in copies if copy.moving and confirmed])


def _confirmed(case: Case, record: Record, target: Role) -> Decision:
    """Our copy has been seen. Originals are removed only if each of them has one."""
    originals = sum(sighting.copy.moving for sighting in case.sightings)
    complete = sum(copy.arrived for copy in case.at(target)) >= originals
    copies = _entering_junk(case, keep_moving=complete)
    return Decision(record, copies, remove=[copy for copy in copies if copy.moving])


def _moving(case: Case, record: Record, context: Context) -> Decision:
    if any(copy.arrived for copy in case.at(Role.JUNK)):
        return _confirmed(case, record._replace(state=State.JUNKED), Role.JUNK)
    originals = [copy for copy in case.sightings if copy.copy.moving and copy.may_be_live]
    if not _is_discarded(case):
        # With the original still in place, a copy elsewhere may also be a server rule's doing.
        left_junk = not originals or context.junk_had_visitor or case.at(Role.JUNK)
        if any(copy.arrived for copy in case.at(*KEEPING_ROLES if left_junk else [Role.INBOX])):
            return _rescued(case, record, context)
        if any(copy.arrived for copy in case.at(Role.ARCHIVE, Role.OTHER)):
            return _called_off(case, record, Reason.MAYBE_RESCUED)
    if not originals:
        overdue = context.now > record.changed_at + COPY_PATIENCE or _is_discarded(case)
        record = record._replace(state=State.JUNK) if overdue else record
        return Decision(
            record, _settled_copies(case) if not overdue else _entering_junk(case, False)
        )
    if record.reason != Reason.SWEPT and any(copy.is_touched for copy in originals):
        return _called_off(case, record, Reason.TOUCHED)
    if record.identity in context.transferred:  # yet no copy shows: more tries could multiply it
        return _called_off(case, record, Reason.UNCONFIRMED)
    return Decision(record, copies_of(case), transfer=[o.copy for o in originals if o.is_live])


def _called_off(case: Case, record: Record, reason: Reason) -> Decision:
    waiting = record._replace(state=State.WAITING, reason=reason, moved_at=None)
    return Decision(waiting, _settled_copies(case))


def _returning(case: Case, record: Record, context: Context) -> Decision:
    undone = record._replace(state=State.UNDONE)
    if any(copy.arrived for copy in case.at(Role.INBOX)):
        return _confirmed(case, undone, Role.INBOX)
    originals = [copy for copy in case.sightings if copy.copy.moving and copy.may_be_live]
    if not originals or record.identity in context.transferred:
        return Decision(undone, _settled_copies(case))
    return Decision(record, copies_of(case), transfer=[o.copy for o in originals if o.is_live])


def _waiting(case: Case, record: Record, context: Context) -> Decision:
    in_inbox = [copy for copy in case.at(Role.INBOX) if copy.is_live]
    # A new UID for mail that we know means that the user has been moving it about.
    untouched = in_inbox and not any(copy.is_touched or copy.arrived for copy in in_inbox)
    if any(copy.arrived for copy in in_inbox) and record.reason not in FINAL_REASONS:
        record = record._replace(reason=Reason.TOUCHED)
    wants_judging = record.task == Task.JUDGE or record.identity in context.reconsider
    if wants_judging and untouched and record.reason not in FINAL_REASONS:
        return Decision(record._replace(task=Task.JUDGE), copies_of(case))
    record = record._replace(task=None)
    if record.changed_at < context.settle_before:
        kept = in_inbox if _is_discarded(case) else case.at(*KEEPING_ROLES)
        if any(copy.is_live and "\\seen" in copy.flags for copy in kept):
            record = record._replace(state=State.KEPT, task=Task.SETTLE_HAM)
        elif record.changed_at < context.settle_before - UNREAD_PATIENCE:
            record = record._replace(state=State.KEPT)
    return Decision(record, copies_of(case))
