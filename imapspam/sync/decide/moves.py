"""Our own moves, from the intent that is stored first to the copy that confirms it."""

from collections.abc import Sequence, Set

from imapspam.imap.folders import Role
from imapspam.store.records import DAY, Copy, Mover, Protection, Reason, Record, State
from imapspam.sync.cases import (
    KEEPING_ROLES,
    KEYWORD_PREFIX,
    TOUCHED_FLAGS,
    Case,
    Context,
    Decision,
    Move,
    Remove,
    Return,
    Sighting,
)
from imapspam.sync.decide.rescues import is_rescue, rescued

COPY_PATIENCE = 3600  # a server may show our copy in Junk a little late
ABANDONED_CLAIM = 3600  # seconds after which another machine is taken to have given up its move


def start_move(case: Case, record: Record, mover: Mover, now: float) -> Decision:
    record = record._replace(state=State.MOVING, mover=mover, changed_at=now, moved_at=now)
    originals = _copies(case.live_in(Role.INBOX))
    record = record._replace(task=None, presumed=False, watched=False, home=originals[0].folder)
    return Decision(record, _in_transit(case, originals), (Move(originals),))


def start_return(case: Case, record: Record, now: float) -> Decision:
    originals = _copies(case.live_in(Role.JUNK))
    record = record._replace(state=State.RETURNING, task=None, changed_at=now)
    return Decision(record, _in_transit(case, originals), (Return(originals),))


def moving(case: Case, record: Record, context: Context) -> Decision:
    """Decides on a message that we set out to move to Junk."""
    # It is there.
    if case.arrivals_in(Role.JUNK):
        return _confirmed(case, record._replace(state=State.JUNKED), Role.JUNK)
    originals = _originals(case)
    # It got there, and the user took it out before we looked again.
    was_in_junk = not originals or case.at(Role.JUNK)
    arrivals = case.arrivals_in(*KEEPING_ROLES) if was_in_junk else case.arrivals_in(Role.INBOX)
    if is_rescue(case, arrivals, context):
        return rescued(case, record, context)
    is_discarded = case.may_be_in(Role.JUNK, Role.TRASH)
    # With the original still in place, a copy elsewhere may also be a server rule's doing.
    if originals and case.arrivals_in(Role.ARCHIVE, Role.OTHER) and not is_discarded:
        return _called_off(case, record, Reason.MAYBE_RESCUED, Protection.FROM_ALL)
    # The original is gone, but no copy shows.
    if not originals:
        is_overdue = context.now > record.changed_at + COPY_PATIENCE
        if is_discarded or arrivals or is_overdue:
            return Decision(record._replace(state=State.JUNK), case.copies_on_entering_junk())
        return Decision(record, case.copies_at_rest())
    # The user got to it first.
    if record.mover != Mover.SWEEP and any(sighting.is_touched for sighting in originals):
        return _called_off(case, record, Reason.TOUCHED, Protection.FROM_PASSES)
    # The folder for unsure mail has been taken out of the config.
    if record.mover == Mover.UNSURE and not context.folders.unsure:
        return _called_off(case, record, Reason.SCORE, Protection.NONE)
    # Our copy may be the message in Junk that cannot be read just now.
    is_in_doubt = context.folders.junk_has_unreadable
    if is_in_doubt and context.now < record.changed_at + DAY:
        return Decision(record, case.copies())
    # The server said OK, yet no copy shows. More tries could multiply it.
    if is_in_doubt or record.identity in context.transferred:
        return _called_off(case, record, Reason.UNCONFIRMED, Protection.FROM_PASSES)
    # An earlier pass ended before it could move it.
    return Decision(record, case.copies(), (Move(_copies(originals)),))


def returning(case: Case, record: Record, context: Context) -> Decision:
    """Decides on a message that we set out to bring back to the inbox."""
    if record.protection == Protection.FROM_ALL:  # the user asked for it
        returned = record._replace(state=State.UNDONE)
    else:
        returned = record._replace(state=State.WAITING, moved_at=None)
    if case.arrivals_in(Role.INBOX):
        return _confirmed(case, returned, Role.INBOX)
    originals = _originals(case)
    if not originals or record.identity in context.transferred:
        return Decision(returned, case.copies_at_rest())
    return Decision(record, case.copies(), (Return(_copies(originals)),))


def finishing_move(
    case: Case, record: Record, target: Role, fresh_in: tuple[Role, ...] = ()
) -> Decision:
    """Removes the originals that an interrupted move left behind, if its copy is still there."""
    copies = case.copies(fresh_in)
    if not case.may_be_in(target):
        return Decision(record, tuple(copy._replace(moving=False) for copy in copies))
    return _removing(record, copies) if case.live_in(target) else Decision(record, copies)


def is_too_late(record: Record, flags: Set[str]) -> bool:
    """Tells from its latest flags whether the user got to a message while we were scoring it."""
    needs_unread = record.state == State.MOVING and record.mover != Mover.SWEEP
    return "\\deleted" in flags or (needs_unread and not flags.isdisjoint(TOUCHED_FLAGS))


def may_copy(record: Record, flags: Set[str], ours: str, has_claimed: bool, now: float) -> bool:
    """Tells whether no other machine has claimed a message, by setting a keyword like `ours`."""
    claims = {flag for flag in flags if flag.startswith(KEYWORD_PREFIX)}
    waited = now - record.changed_at
    if not claims or record.mover == Mover.SWEEP or waited > ABANDONED_CLAIM:
        return True
    # If two machines claimed it at once, both stood back, and one goes at its next pass.
    if waited:
        return min(claims) == ours
    # Our keyword is there too early if the other machine was set up from our backup.
    return claims == {ours} and has_claimed


def _confirmed(case: Case, record: Record, target: Role) -> Decision:
    """Our copy has been seen. Originals are removed only if each of them has one."""
    originals = sum(sighting.copy.moving for sighting in case.sightings)
    is_complete = len(case.arrivals_in(target)) >= originals
    return _removing(record, case.copies_on_entering_junk(keep_moving=is_complete))


def _removing(record: Record, copies: tuple[Copy, ...]) -> Decision:
    originals = tuple(copy for copy in copies if copy.moving)
    return Decision(record, copies, (Remove(originals),) if originals else ())


def _called_off(case: Case, record: Record, reason: Reason, protection: Protection) -> Decision:
    record = record._replace(
        state=State.WAITING, reason=reason, protection=protection, moved_at=None
    )
    return Decision(record, case.copies_at_rest())


def _originals(case: Case) -> list[Sighting]:
    return [seen for seen in case.sightings if seen.copy.moving and seen.may_be_live]


def _copies(sightings: Sequence[Sighting]) -> tuple[Copy, ...]:
    return tuple(sighting.copy for sighting in sightings if sighting.is_live)


def _in_transit(case: Case, originals: tuple[Copy, ...]) -> tuple[Copy, ...]:
    return tuple(copy._replace(moving=copy in originals, fresh=False) for copy in case.copies())
