"""Moves that the user asks for: `undo` and `sweep`."""

from imapspam.imap.folders import Role
from imapspam.store.records import IN_JUNK, Mover, Origin, Protection, Reason, Record, State
from imapspam.sync.cases import Analysis, Case, Decision, Withdraw
from imapspam.sync.decide.conclusions import ruling_on, scored
from imapspam.sync.decide.moves import start_move, start_return
from imapspam.sync.decide.senders import Senders


def undoing(case: Case, now: float) -> Decision | None:
    """Returns None if the message is no longer in Junk."""
    if not (case.record and case.record.state in IN_JUNK and case.live_in(Role.JUNK)):
        return None
    record = case.record._replace(reason=Reason.UNDONE, protection=Protection.FROM_ALL)
    decision = start_return(case, record, now)
    # Being in Junk is what made it a spam lesson.
    return decision.then(Withdraw()) if case.lesson and case.lesson.label == "spam" else decision


def may_be_swept(case: Case) -> bool:
    in_inbox = case.live_in(Role.INBOX)
    is_vouched_for = case.lesson and (case.lesson.label, case.lesson.source) == ("ham", Origin.USER)
    return bool(
        case.record
        and case.record.state in (State.WAITING, State.KEPT)
        and case.record.protection != Protection.FROM_ALL
        and in_inbox
        and not is_vouched_for
        and not any(sighting.flags & {"\\answered", "\\flagged"} for sighting in in_inbox)
        and not any(sighting.is_marked for sighting in in_inbox)  # rescued, perhaps elsewhere
    )


def offer(case: Case, analysis: Analysis, is_clear: bool, senders: Senders) -> Record | None:
    """Returns the record to list for a sweep. What was read and kept must clearly be spam."""
    assert case.record, "only known mail is swept"
    ruling = ruling_on(case.record, analysis, senders)
    was_read = any(sighting.is_read for sighting in case.live_in(Role.INBOX))
    if not ruling.is_spam or (was_read and not is_clear and ruling.reason != Reason.BLOCKED):
        return None
    return scored(case.record, analysis)


def sweeping(case: Case, offered: Record, now: float) -> Decision | None:
    """Returns None if the user has dealt with the message since it was offered."""
    if not (case.record and may_be_swept(case)):
        return None
    record = case.record._replace(reason=Reason.SWEPT, score=offered.score, verdict=offered.verdict)
    return start_move(case, record, Mover.SWEEP, now)
