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
from imapspam.sync.decide.senders import (
    Ruling,
    Senders,
    follows_original,
    is_providers_mistake,
    rule_for,
)

# Each stage is concluded knowing the lessons of those before it.
STAGES = (
    (Task.DRAGGED_SPAM, Task.RESCUED_HAM),
    (Task.DELIVERED_SPAM, Task.FIRST_SPAM),
    (Task.SCREEN, Task.SETTLE_HAM, Task.SETTLE_SPAM),
    (Task.JUDGE, Task.RECONSIDER),
)
CLEARLY_GOOD = -1  # under 1% of real spam scores lower, and over 90% of today's good mail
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
    return record.task not in (Task.RESCUED_HAM, Task.FIRST_SPAM, Task.SCREEN)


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


def _is_unsure(record: Record, analysis: Analysis, ruling: Ruling) -> bool:
    """Tells whether a message that is not spam belongs in the folder for unsure mail."""
    is_protected = ruling.is_by_rule or (analysis.is_notice and record.envelope.established)
    return analysis.is_ready and analysis.score.verdict == "unsure" and not is_protected


def is_clearly_good(record: Record, analysis: Analysis) -> bool:
    """A forgery is made to look good, so its score says nothing."""
    return analysis.is_ready and analysis.score.value < CLEARLY_GOOD and not record.envelope.forged


def conclude(
    decision: Decision, case: Case, analysis: Analysis, senders: Senders, context: Context
) -> Decision:
    """Returns the decision with its task turned into actions."""
    task, record = (
        decision.record.task,
        decision.record._replace(task=None, is_notice=analysis.is_notice),
    )
    done = decision._replace(record=record)
    match task:
        case Task.DRAGGED_SPAM:
            return _dragged(done, analysis)
        case Task.RESCUED_HAM:
            return done.then(Learn("ham", Origin.USER))
        case Task.SCREEN:
            return _screened(done, case, analysis)
        case Task.JUDGE:
            return _judged(done, case, analysis, senders, context)
        case Task.RECONSIDER:
            return _reconsidered(done, case, analysis, senders, context.now)
        case Task.SETTLE_HAM:
            return _settled_outside_junk(done, analysis, senders)
        case Task.SETTLE_SPAM:
            return _settled_in_junk(done, analysis, senders)
        case Task.DELIVERED_SPAM if _is_wanted_back(record, case, analysis, senders):
            return _brought_back(done, case, senders, context.now)
        case _:
            source = Origin.SETTLED if task == Task.FIRST_SPAM else Origin.DELIVERY
            return _found_in_junk(done, analysis, senders, source)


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
    is_in_doubt = (news.has_rescue or news.allows_more) and (
        _is_our_verdict(record) or record.mover == Mover.PROVIDER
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
        cleared = decision.changed(reason=Reason.FIRST_RUN)
        return cleared if case.lesson else cleared.then(Learn("ham", Origin.SETTLED))
    return _withdrawing(decision.changed(reason=Reason.SUSPECT), case)


def _dragged(decision: Decision, analysis: Analysis) -> Decision:
    record = decision.record
    if analysis.is_slip:
        return decision.then(Learn("spam", Origin.SLIP))
    # A mail client's filter may have erred, unless we too take the message for spam.
    if record.mover == Mover.CLIENT and analysis.score.verdict != "spam":
        return decision.then(Learn("spam", Origin.DELIVERY))
    return decision.changed(mover=Mover.USER).then(Learn("spam", Origin.USER))


def _judged(
    decision: Decision, case: Case, analysis: Analysis, senders: Senders, context: Context
) -> Decision:
    record = scored(decision.record, analysis)
    ruling = ruling_on(record, analysis, senders)
    if record.protection != Protection.NONE and ruling.reason != Reason.BLOCKED:
        return decision._replace(record=record)
    record = record._replace(reason=ruling.reason, cause=ruling.cause, protection=Protection.NONE)
    if ruling.is_spam:
        return start_move(case, record, Mover.FILTER, context.now)
    # What we have brought back once is not put away again for a mere doubt.
    may_be_put_away = context.folders.unsure and record.mover == Mover.UNKNOWN
    if may_be_put_away and _is_unsure(record, analysis, ruling):
        return start_move(case, record._replace(reason=Reason.UNSURE), Mover.UNSURE, context.now)
    return decision._replace(record=record)


def _reconsidered(
    decision: Decision, case: Case, analysis: Analysis, senders: Senders, now: float
) -> Decision:
    """Brings back what we would no longer junk, and the provider's mistakes that now show."""
    record = decision.record
    if _is_wanted_back(record, case, analysis, senders):
        return _brought_back(decision, case, senders, now)
    ruling = ruling_on(record, analysis, senders)
    # A rescue that leaves too few spam lessons says nothing about the rest of Junk.
    has_verdict = analysis.is_ready or ruling.is_by_rule or record.cause
    is_still_unsure = record.mover == Mover.UNSURE and _is_unsure(record, analysis, ruling)
    is_cleared = has_verdict and not (ruling.is_spam or is_still_unsure)
    if not (is_cleared and _is_our_verdict(record) and _is_unread_in_junk_alone(case)):
        return decision
    reason = Reason.ALLOWED if ruling.reason == Reason.ALLOWED else Reason.TAKEN_BACK
    return _returned(record._replace(reason=reason, cause=ruling.cause), case, now)


def _is_wanted_back(record: Record, case: Case, analysis: Analysis, senders: Senders) -> bool:
    """The provider is a message's mover only until it goes to Junk again, so it returns once."""
    is_open = record.mover == Mover.PROVIDER and _is_unread_in_junk_alone(case)
    return is_open and is_providers_mistake(record, analysis.score.verdict, senders)


def _brought_back(decision: Decision, case: Case, senders: Senders, now: float) -> Decision:
    rule = rule_for(decision.record, senders)
    reason = Reason.ALLOWED if rule and rule.reason == Reason.ALLOWED else Reason.BROUGHT_BACK
    record = decision.record._replace(reason=reason, cause=rule.cause if rule else "")
    return _returned(record._replace(returned_at=now), case, now)


def _returned(record: Record, case: Case, now: float) -> Decision:
    """It gets no protection, so that it goes again if the correction is taken back."""
    return _withdrawing(start_return(case, record._replace(protection=Protection.NONE), now), case)


def _found_in_junk(
    decision: Decision, analysis: Analysis, senders: Senders, source: Origin
) -> Decision:
    """Learns what the provider put in Junk, unless that is likely to be its mistake."""
    rule = rule_for(decision.record, senders)
    if rule and not rule.is_spam:
        return decision.changed(reason=Reason.TRUSTED, cause=rule.cause)
    if is_clearly_good(decision.record, analysis):
        return decision.changed(reason=Reason.LOOKS_GOOD)
    return decision.then(Learn("spam", source))


def _settled_outside_junk(decision: Decision, analysis: Analysis, senders: Senders) -> Decision:
    rule = rule_for(decision.record, senders)
    if analysis.score.verdict == "spam" and not (rule and not rule.is_spam):
        return decision.changed(reason=Reason.SUSPECT)
    return decision.then(Learn("ham", Origin.SETTLED))


def _settled_in_junk(decision: Decision, analysis: Analysis, senders: Senders) -> Decision:
    """What a drag has ended is not learned: it would turn the model against similar mail."""
    rule = rule_for(decision.record, senders)
    is_spam = rule.reason == Reason.BLOCKED if rule else analysis.score.verdict == "spam"
    is_confirmed = is_spam or decision.record.mover == Mover.SWEEP
    return decision.then(Learn("spam", Origin.SETTLED)) if is_confirmed else decision


def _is_unread_in_junk_alone(case: Case) -> bool:
    return case.is_untouched_in(Role.JUNK) and not (case.may_be_in(Role.INBOX) or taken_out(case))


def _withdrawing(decision: Decision, case: Case) -> Decision:
    """Adds the withdrawal of the message's lesson, unless the user gave it."""
    is_ours = case.lesson and case.lesson.source != Origin.USER
    return decision.then(Withdraw()) if is_ours else decision


def _is_our_verdict(record: Record) -> bool:
    """Tells whether this machine's own judgement put it in Junk, and so may take it back."""
    return record.mover in (Mover.FILTER, Mover.UNSURE) and record.moved_at is not None
