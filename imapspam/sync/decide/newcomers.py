"""Messages that the ledger has no record of."""

from imapspam.imap.folders import Role
from imapspam.store.records import Mover, Protection, Reason, Record, State, Task
from imapspam.sync.cases import Case, Sighting
from imapspam.sync.decide.context import Context
from imapspam.sync.decide.records import copies_of, new_record
from imapspam.sync.decisions import Decision


def on_first_run(case: Case, context: Context) -> Decision:
    """Learns the mailbox as it stands, and moves nothing."""
    if in_junk := case.live_in(Role.JUNK):
        record = new_record(in_junk[0], State.JUNK, Reason.FIRST_RUN, context)
        return Decision(record._replace(task=Task.FIRST_SPAM), copies_of(case, (Role.INBOX,)))
    return _presumed_good(case, context)


def first_sight(case: Case, context: Context) -> Decision | None:
    """Returns None for a message that is no business of ours."""
    if in_junk := case.arrivals_in(Role.JUNK):
        return Decision(_new_in_junk(case, in_junk[0], context), copies_of(case, (Role.INBOX,)))
    if in_inbox := case.arrivals_in(Role.INBOX):
        return Decision(_new_in_inbox(in_inbox, context), copies_of(case))
    filed = case.arrivals_in(Role.ARCHIVE, Role.OTHER, Role.TRASH, Role.ALL)
    is_own = any(s.envelope and s.envelope.sender in context.own_addresses for s in filed)
    if not filed or is_own or case.at(Role.JUNK):
        return None
    # Read and filed without passing the inbox, while good lessons are still wanted.
    if context.needs_good_mail and any(seen.is_read for seen in kept_copies(case, context)):
        return _presumed_good(case, context)
    # All Mail shows every message, and may do so a moment before the inbox does.
    if all(sighting.role == Role.ALL for sighting in filed):
        return None
    # It is remembered so that its turning up in Junk is known for a drag.
    state = State.KEPT if filed[0].is_old else State.FILED
    return Decision(new_record(filed[0], state, Reason.FILED, context), copies_of(case))


def dragged(case: Case, record: Record, context: Context) -> Record:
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
        cleared=False,
        home=_home_of(case, context),
        changed_at=context.now,
        missed_at=context.now,
        moved_at=None,
        protection=Protection.NONE,
        presumed=False,
        watched=False,
    )


def junked_elsewhere(record: Record, context: Context) -> Record:
    """Records another machine's move, which settles like one of our own."""
    return record._replace(
        state=State.JUNKED,
        reason=Reason.OTHER_MACHINE,
        mover=Mover.UNKNOWN,
        task=None,
        changed_at=context.now,
        presumed=False,
        watched=False,
    )


def maybe_rescued(record: Record) -> Record:
    return record._replace(reason=Reason.MAYBE_RESCUED, protection=Protection.FROM_ALL)


def kept_copies(case: Case, context: Context) -> list[Sighting]:
    """Returns the live copies in folders that are not likely to be the user's Trash."""
    if case.may_be_in(Role.JUNK, Role.TRASH):  # a server rule may have left a copy elsewhere
        return case.live_in(Role.INBOX)
    shelves = context.signs.shelves
    return [
        sighting
        for sighting in case.live_in(Role.INBOX, Role.ARCHIVE, Role.ALL, Role.OTHER)
        if sighting.copy.folder not in shelves or shelves[sighting.copy.folder].is_likely_kept
    ]


def _home_of(case: Case, context: Context) -> str:
    """Returns the folder in which the user kept a dragged message, if that is known."""
    # Spam may be reported from an unknown Trash, and then be deleted into it again.
    is_trash_known = any(shelf.is_likely_kept for shelf in context.signs.shelves.values())
    was_good = case.lesson and case.lesson.label == "ham"
    own = case.at(Role.OTHER) if was_good or is_trash_known else []
    homes = case.at(Role.INBOX) or case.at(Role.ARCHIVE) or own or case.at(Role.ALL)
    return homes[0].copy.folder if homes else ""


def _presumed_good(case: Case, context: Context) -> Decision:
    record = new_record(case.sightings[0], State.KEPT, Reason.FIRST_RUN, context)
    in_inbox = case.live_in(Role.INBOX)
    record = record._replace(
        task=Task.SCREEN,
        presumed=True,
        watched=bool(in_inbox) and not any(sighting.is_touched for sighting in in_inbox),
    )
    # We once moved it, so it is outside Junk because the user wants it.
    if any(sighting.is_marked for sighting in case.sightings):
        record = record._replace(protection=Protection.FROM_ALL)
    return Decision(record, copies_of(case))


def _new_in_junk(case: Case, arrival: Sighting, context: Context) -> Record:
    record, signs = new_record(arrival, State.JUNK, Reason.DELIVERED, context), context.signs
    # A rebuilt or renamed Junk brought it into view.
    if arrival.is_old and signs.junk_is_new:
        return record._replace(reason=Reason.OLD)
    # Another machine moved it, or this one did before a restore.
    if arrival.is_marked:
        return junked_elsewhere(record, context)
    # The provider delivers only new mail, and to one folder.
    was_kept = arrival.is_old or case.at(Role.INBOX) or (case.lesson and case.lesson.label == "ham")
    if was_kept:
        return dragged(case, record, context)
    return record._replace(mover=Mover.PROVIDER, task=Task.DELIVERED_SPAM)


def _new_in_inbox(arrivals: list[Sighting], context: Context) -> Record:
    record = new_record(arrivals[0], State.WAITING, Reason.SCORE, context)
    # It was in Junk while we were not looking, or while another machine was.
    if any(sighting.is_marked for sighting in arrivals):
        return maybe_rescued(record)
    # The user filed it here, or the server brought it into view.
    if arrivals[0].is_old:
        return record._replace(state=State.KEPT, reason=Reason.OLD)
    # The user got to it first.
    if any(sighting.is_touched for sighting in arrivals):
        return record._replace(reason=Reason.TOUCHED, protection=Protection.FROM_PASSES)
    # Its date suggests that it came by way of Junk. That is a guess, which `block` outranks.
    if arrivals[0].is_out_of_order:
        record = maybe_rescued(record)
    return record._replace(task=Task.JUDGE)
