"""The second half of a decision: what a task comes to, now that the content has been read."""

from collections.abc import Iterable
from typing import NamedTuple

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
from imapspam.sync.cases import Analysis, Case, Context, Decision, Learn, Withdraw
from imapspam.sync.decide.moves import start_move, start_return
from imapspam.sync.decide.rescues import taken_out
from imapspam.sync.decide.senders import Ruling, Senders, follows_original, rule_for

# Each stage is concluded knowing the lessons of those before it.
STAGES = (
    (Task.DRAGGED_SPAM, Task.RESCUED_HAM),
    (Task.DELIVERED_SPAM, Task.FIRST_SPAM),
    (Task.SCREEN, Task.SETTLE_HAM, Task.SETTLE_SPAM),
    (Task.JUDGE, Task.RECONSIDER),
)
NEAR_COPY = 0.8  # the share of their wording that two messages have in common
# After a correction, this much of the inbox's past is judged again, and this much of Junk's.
INBOX_HINDSIGHT, JUNK_HINDSIGHT = 3 * DAY, 14 * DAY


class News(NamedTuple):
    """What a round has brought that may change earlier verdicts."""

    has_spam: bool = False  # from a drag or from the provider
    has_rescue: bool = False
    allows_more: bool = False  # the config does


def needs_score(record: Record) -> bool:
    """Scoring may need a refit, so the tasks that merely teach do without."""
    if record.task == Task.DRAGGED_SPAM:
        return record.mover == Mover.CLIENT
    return record.task in (Task.JUDGE, Task.RECONSIDER, Task.SETTLE_HAM, Task.SETTLE_SPAM)


def ruling_on(record: Record, analysis: Analysis, senders: Senders) -> Ruling:
    """Says whether a message is spam. This is the one place where a rule outranks the score."""
    record = record._replace(is_notice=analysis.is_notice)
    if rule := rule_for(record, senders):
        return rule
    scores_as_spam = analysis.score.verdict == "spam"
    if scores_as_spam and analysis.is_ready:
        return Ruling(True, Reason.SCORE)
    original = analysis.nearest_drag if analysis.likeness >= NEAR_COPY else None
    if original and follows_original(record, original, analysis.score.verdict, senders):
        return Ruling(True, Reason.NEAR_COPY, original.identity)
    return Ruling(False, Reason.NOT_READY if scores_as_spam else Reason.SCORE)


def is_unsure(record: Record, analysis: Analysis, ruling: Ruling) -> bool:
    """Tells whether a message that is not spam belongs in the folder for unsure mail."""
    is_protected = ruling.is_by_rule or (analysis.is_notice and record.envelope.established)
    return analysis.is_ready and analysis.score.verdict == "unsure" and not is_protected


def conclude(
    decision: Decision, case: Case, analysis: Analysis, senders: Senders, context: Context
) -> Decision:
    """Returns the decision with its task turned into actions."""
    task, record = (
        decision.record.task,
        decision.record._replace(task=None, is_notice=analysis.is_notice),
    )
    done, now = decision._replace(record=record), context.now
    if task == Task.DRAGGED_SPAM:
        # A mail client's filter may have erred, unless we too take the message for spam.
        if record.mover == Mover.CLIENT and analysis.score.verdict != "spam":
            return done.then(Learn("spam", Origin.DELIVERY))
        done = done._replace(record=record._replace(mover=Mover.USER))
        return done.then(Learn("spam", Origin.USER))
    if task == Task.RESCUED_HAM:
        return done.then(Learn("ham", Origin.USER))
    if task == Task.SCREEN:
        return _screened(done, case, analysis)
    ruling = ruling_on(record, analysis, senders)
    if task == Task.JUDGE:
        record = scored(record, analysis)
        if record.protection != Protection.NONE and ruling.reason != Reason.BLOCKED:
            return done._replace(record=record)
        record = record._replace(
            reason=ruling.reason, cause=ruling.cause, protection=Protection.NONE
        )
        if ruling.is_spam:
            return start_move(case, record, Mover.FILTER, now)
        # What we have brought back once is not put away again for a mere doubt.
        if (
            context.folders.unsure
            and record.mover == Mover.UNKNOWN
            and is_unsure(record, analysis, ruling)
        ):
            return start_move(case, record._replace(reason=Reason.UNSURE), Mover.UNSURE, now)
        return done._replace(record=record)
    if task == Task.RECONSIDER:
        # A rescue that leaves too few spam lessons says nothing about the rest of Junk.
        has_no_verdict = not (analysis.is_ready or ruling.is_by_rule or record.cause)
        is_still_unsure = record.mover == Mover.UNSURE and is_unsure(record, analysis, ruling)
        return done if has_no_verdict or is_still_unsure else _reconsidered(done, case, ruling, now)
    is_trusted = ruling.is_by_rule and not ruling.is_spam
    looks_like_spam = analysis.score.verdict == "spam" and not is_trusted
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


def news_of(decisions: Iterable[Decision], allows_more: bool) -> News:
    lessons = (decision.action(Learn) for decision in decisions)
    labels = {lesson.label for lesson in lessons if lesson and lesson.source != Origin.SETTLED}
    return News("spam" in labels, "ham" in labels, allows_more)


def follow_up(record: Record, news: News, now: float) -> Task | None:
    """Returns the task that the news gives a message which was dealt with earlier, if any."""
    # New spam lessons may show up the rest of their campaign, or take back a rescue.
    if record.state == State.WAITING:
        is_open = record.protection == Protection.NONE and not record.was_read
        is_recent = record.changed_at > now - INBOX_HINDSIGHT
        return Task.JUDGE if news.has_spam and is_open and is_recent else None
    # A rescue or a newly allowed sender may clear mail that the user has not yet seen in Junk.
    is_ours = _is_our_verdict(record)
    is_in_doubt = (is_ours and news.has_rescue) or (
        (is_ours or record.mover == Mover.PROVIDER) and news.allows_more
    )
    is_recent = record.state in IN_JUNK and record.seen_at > now - JUNK_HINDSIGHT
    return Task.RECONSIDER if is_in_doubt and is_recent else None


def scored(record: Record, analysis: Analysis) -> Record:
    return record._replace(score=analysis.score.value, verdict=analysis.score.verdict)


def without_content(decision: Decision, case: Case) -> Decision:
    """Keeps a task whose message could not be read, for as long as there is a copy to try."""
    record = decision.record
    is_optional = record.task in (Task.RECONSIDER, Task.SCREEN) and case.record
    if is_optional or not any(seen.may_be_live for seen in case.sightings):
        record = record._replace(task=None)
    elif record.task == Task.JUDGE:
        record = record._replace(reason=Reason.UNREADABLE)
    return decision._replace(record=record)


def _screened(decision: Decision, case: Case, analysis: Analysis) -> Decision:
    record = decision.record
    if not analysis.is_suspect or record.protection == Protection.FROM_ALL:
        cleared = decision._replace(record=record._replace(reason=Reason.FIRST_RUN))
        return cleared if case.lesson else cleared.then(Learn("ham", Origin.SETTLED))
    return _withdrawing(decision._replace(record=record._replace(reason=Reason.SUSPECT)), case)


def _reconsidered(decision: Decision, case: Case, ruling: Ruling, now: float) -> Decision:
    """Brings back what we would no longer junk, and allowed mail that the provider junked."""
    record = decision.record
    is_allowed = ruling.reason == Reason.ALLOWED
    is_wanted = _is_our_verdict(record) or (record.mover == Mover.PROVIDER and is_allowed)
    is_elsewhere_too = case.may_be_in(Role.INBOX) or taken_out(case)
    if ruling.is_spam or not is_wanted or is_elsewhere_too or not case.is_untouched_in(Role.JUNK):
        return decision
    reason = Reason.ALLOWED if is_allowed else Reason.TAKEN_BACK
    record = record._replace(cause=ruling.cause)
    # What we junked goes again if the correction is taken back. The provider gets no such say.
    protection = Protection.NONE if _is_our_verdict(record) else Protection.FROM_PASSES
    return _withdrawing(start_return(case, record, reason, protection, now), case)


def _withdrawing(decision: Decision, case: Case) -> Decision:
    """Adds the withdrawal of the message's lesson, unless the user gave it."""
    is_ours = case.lesson and case.lesson.source != Origin.USER
    return decision.then(Withdraw()) if is_ours else decision


def _is_our_verdict(record: Record) -> bool:
    """Tells whether this machine's own judgement put it in Junk, and so may take it back."""
    return record.mover in (Mover.FILTER, Mover.UNSURE) and record.moved_at is not None
