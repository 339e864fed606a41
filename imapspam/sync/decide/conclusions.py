"""The second half of a decision: what a task comes to, now that the content has been read."""

from imapspam.store.records import Mover, Origin, Protection, Reason, Record, Task
from imapspam.sync.cases import Case
from imapspam.sync.decide.context import Opinion
from imapspam.sync.decide.events import is_unread_in_junk_alone
from imapspam.sync.decide.moves import start_move, start_return
from imapspam.sync.decide.senders import Ruling, Senders, follows_original, rule_for
from imapspam.sync.decisions import Decision, Learn, Withdraw


def ruling_on(record: Record, opinion: Opinion, senders: Senders) -> Ruling:
    """Says whether a message is spam. This is the one place where a rule outranks the score."""
    record = record._replace(is_notice=opinion.is_notice)
    if rule := rule_for(record, senders):
        return rule
    scores_as_spam = opinion.score.verdict == "spam"
    if scores_as_spam and opinion.is_ready:
        return Ruling(True, Reason.SCORE)
    original = opinion.copy_of
    if original and follows_original(record, original, opinion.score.verdict, senders):
        return Ruling(True, Reason.NEAR_COPY, original.identity)
    return Ruling(False, Reason.NOT_READY if scores_as_spam else Reason.SCORE)


def conclude(
    decision: Decision, case: Case, opinion: Opinion, senders: Senders, now: float
) -> Decision:
    """Returns the decision with its task turned into actions."""
    task, record = (
        decision.record.task,
        decision.record._replace(task=None, is_notice=opinion.is_notice),
    )
    done = decision._replace(record=record)
    if task == Task.DRAGGED_SPAM:
        # A mail client's filter may have erred, unless we too take the message for spam.
        if record.mover == Mover.CLIENT and opinion.score.verdict != "spam":
            return done.then(Learn("spam", Origin.DELIVERY))
        done = done._replace(record=record._replace(mover=Mover.USER))
        return done.then(Learn("spam", Origin.USER))
    if task == Task.RESCUED_HAM:
        return done.then(Learn("ham", Origin.USER))
    if task == Task.SCREEN:
        return _screened(done, case, opinion)
    ruling = ruling_on(record, opinion, senders)
    if task == Task.JUDGE:
        record = scored(record, opinion)
        if record.protection != Protection.NONE and ruling.reason != Reason.BLOCKED:
            return done._replace(record=record)
        record = record._replace(
            reason=ruling.reason, cause=ruling.cause, protection=Protection.NONE
        )
        if ruling.is_spam:
            return start_move(case, record, Mover.FILTER, now)
        return done._replace(record=record)
    if task == Task.RECONSIDER:
        # A rescue that leaves too few spam lessons says nothing about the rest of Junk.
        has_no_verdict = not (opinion.is_ready or ruling.is_by_rule or record.cause)
        return done if has_no_verdict else _reconsidered(done, case, ruling, now)
    is_trusted = ruling.is_by_rule and not ruling.is_spam
    looks_like_spam = opinion.score.verdict == "spam" and not is_trusted
    if task == Task.SETTLE_HAM:
        if looks_like_spam:
            return done._replace(record=record._replace(reason=Reason.SUSPECT))
        return done.then(Learn("ham", Origin.SETTLED))
    if task == Task.SETTLE_SPAM:
        # An unwanted sender's wording would turn the model against other, wanted mail.
        is_confirmed = record.mover == Mover.SWEEP or ruling.reason == Reason.BLOCKED
        return done.then(Learn("spam", Origin.SETTLED)) if looks_like_spam or is_confirmed else done
    # It turned up in Junk. From a trusted sender, that is likely the provider's mistake.
    if is_trusted:
        trusted = done._replace(record=record._replace(reason=Reason.TRUSTED, cause=ruling.cause))
        return _reconsidered(trusted, case, ruling, now)
    return done.then(Learn("spam", Origin.SETTLED if task == Task.FIRST_SPAM else Origin.DELIVERY))


def scored(record: Record, opinion: Opinion) -> Record:
    return record._replace(score=opinion.score.value, verdict=opinion.score.verdict)


def without_content(decision: Decision, case: Case) -> Decision:
    """Keeps a task whose message could not be read, for as long as there is a copy to try."""
    record = decision.record
    is_optional = record.task in (Task.RECONSIDER, Task.SCREEN) and case.record
    if is_optional or not any(seen.may_be_live for seen in case.sightings):
        record = record._replace(task=None)
    elif record.task == Task.JUDGE:
        record = record._replace(reason=Reason.UNREADABLE)
    return decision._replace(record=record)


def _screened(decision: Decision, case: Case, opinion: Opinion) -> Decision:
    record = decision.record
    if not opinion.is_suspect or record.protection == Protection.FROM_ALL:
        cleared = decision._replace(record=record._replace(reason=Reason.FIRST_RUN))
        return cleared if case.lesson else cleared.then(Learn("ham", Origin.SETTLED))
    return _withdrawing(decision._replace(record=record._replace(reason=Reason.SUSPECT)), case)


def _reconsidered(decision: Decision, case: Case, ruling: Ruling, now: float) -> Decision:
    """Brings back what we would no longer junk, and allowed mail that the provider junked."""
    record = decision.record
    is_allowed = ruling.reason == Reason.ALLOWED
    is_wanted = record.mover == Mover.FILTER or (record.mover == Mover.PROVIDER and is_allowed)
    if ruling.is_spam or not is_wanted or not is_unread_in_junk_alone(case):
        return decision
    reason = Reason.ALLOWED if is_allowed else Reason.TAKEN_BACK
    record = record._replace(cause=ruling.cause)
    # What we junked goes again if the correction is taken back. The provider gets no such say.
    protection = Protection.NONE if record.mover == Mover.FILTER else Protection.FROM_PASSES
    return _withdrawing(start_return(case, record, reason, protection, now), case)


def _withdrawing(decision: Decision, case: Case) -> Decision:
    """Adds the withdrawal of the message's lesson, unless the user gave it."""
    is_ours = case.lesson and case.lesson.source != Origin.USER
    return decision.then(Withdraw()) if is_ours else decision
