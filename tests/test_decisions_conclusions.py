"""What a message's content and sender make of its task, and what a correction calls in question."""

from imapspam.scoring.verdict import Score
from imapspam.store.records import DAY, Mover, Origin, Protection, Reason, State, Task
from imapspam.sync.cases import Analysis, Decision, Learn
from imapspam.sync.decide.conclusions import (
    CLEARLY_GOOD,
    News,
    conclude,
    follow_up,
    needs_score,
    news_of,
    without_content,
)
from imapspam.sync.decide.senders import Senders
from tests.support.cases import (
    DELIVERED,
    GOOD,
    JUNKED,
    NOW,
    PUT_ASIDE,
    READ,
    SENDER,
    SETTLED_SPAM,
    SETTLING,
    SPAM,
    UNSURE,
    USERS_SPAM,
    USUAL,
    case,
    check,
    check_round,
    gone,
    mail,
    new,
    record,
    row,
    table,
    there,
    with_folders,
)

PROVEN = mail(authenticated=True)
BIG_FIRM = mail(authenticated=True, domain_kind="well-known")
ALLOWING, BLOCKING = Senders(allow=[SENDER]), Senders(block=[SENDER])
A_CONTACT = Senders(written_to={SENDER})
DRAGGED = Senders(corrections={SENDER: [record("junk", identity="drag", mover=Mover.USER)]})
RESCUED = Senders(corrections={SENDER: [record("rescued", identity="rescue")]})
READ_AND_KEPT = Senders(kept={SENDER: [record("kept", was_read=True)]})
STRANGERS = record("junk", identity="drag", envelope=mail("other@far.example"))
WITH_UNSURE = with_folders(unsure="unsure")
ARRIVAL = case(None, new("inbox"))
WAITING = record("waiting")


def untrained(analysis):
    return analysis._replace(is_ready=False)


def a_notice(analysis):
    return analysis._replace(is_notice=True)


def moved(reason, analysis, known=ARRIVAL, **details):
    return row(known, f"moving {reason} move:inbox", analysis, marks="moving:inbox", **details)


@table(
    {
        "spam": moved("score", SPAM, score=2, verdict="spam", cause=""),
        "spam from a contact": row(ARRIVAL, "waiting contact", senders=A_CONTACT),
        "spam, while there are too few lessons": row(ARRIVAL, "waiting not-ready", untrained(SPAM)),
        "good mail from an ended writer": moved(
            "sender-dragged", GOOD, senders=DRAGGED, cause="drag"
        ),
        "a notice from an ended writer": row(
            ARRIVAL, "waiting score", a_notice(GOOD), senders=DRAGGED, is_notice=True
        ),
        "a near copy of a drag": moved(
            "near-copy",
            untrained(UNSURE)._replace(nearest_drag=STRANGERS, likeness=0.8),
            cause="drag",
        ),
        "a near copy that scores as good": row(
            ARRIVAL, "waiting score", GOOD._replace(nearest_drag=STRANGERS, likeness=1)
        ),
        "a distant copy": row(
            ARRIVAL, "waiting score", UNSURE._replace(nearest_drag=STRANGERS, likeness=0.79)
        ),
        "unsure mail, with no folder for it": row(ARRIVAL, "waiting score", UNSURE),
        "unsure mail": moved(
            "unsure", UNSURE, context=WITH_UNSURE, mover=Mover.UNSURE, moved_at=NOW
        ),
        "good mail, with a folder for unsure mail": row(
            ARRIVAL, "waiting score", GOOD, WITH_UNSURE
        ),
        "unsure mail, while there are too few lessons": row(
            ARRIVAL, "waiting score", untrained(UNSURE), WITH_UNSURE
        ),
        "unsure mail from a contact": row(
            ARRIVAL, "waiting contact", UNSURE, WITH_UNSURE, A_CONTACT
        ),
        "an unsure notice from a big firm": row(
            case(None, new("inbox", envelope=BIG_FIRM)),
            "waiting score",
            a_notice(UNSURE),
            WITH_UNSURE,
        ),
        "an unsure notice from anyone else": moved("unsure", a_notice(UNSURE), context=WITH_UNSURE),
        "unsure mail that we have brought back": row(
            case(record("waiting", task=Task.JUDGE, mover=Mover.PROVIDER), there("inbox")),
            "waiting score",
            UNSURE,
            WITH_UNSURE,
        ),
    }
)
def test_judging(row):
    check_round(row)


def returned(reason, known, analysis, also="", **details):
    outcome = f"returning {reason} return:{known.sightings[0].copy.folder} {also}".strip()
    marks = f"moving:{known.sightings[0].copy.folder}"
    noted = {"changed_at": NOW, "protection": Protection.NONE}
    return row(known, outcome, analysis, marks=marks, **noted, **details)


PROVIDERS = case(None, new("junk", envelope=PROVEN))
LEARNED = "junk delivered-to-junk spam:delivery"


@table(
    {
        "from a contact": returned(
            "brought-back",
            PROVIDERS,
            SPAM,
            senders=A_CONTACT,
            returned_at=NOW,
            mover=Mover.PROVIDER,
        ),
        "from a contact, under a label that All Mail repeats": returned(
            "brought-back",
            case(None, new("second-junk", envelope=PROVEN), new("all")),
            SPAM,
            senders=A_CONTACT,
        ),
        "from an allowed sender": returned("allowed", PROVIDERS, SPAM, senders=ALLOWING),
        "from a rescued writer": returned(
            "brought-back", PROVIDERS, SPAM, senders=RESCUED, cause="rescue"
        ),
        "from a writer whose mail is kept": returned(
            "brought-back", PROVIDERS, UNSURE, senders=READ_AND_KEPT, cause=""
        ),
        "spam from that writer": row(PROVIDERS, LEARNED, senders=READ_AND_KEPT),
        "from a rescued writer, but unproven": row(
            case(None, new("junk")), "junk trusted-in-junk", senders=RESCUED, cause="rescue"
        ),
        "from a contact, but read there": row(
            case(None, new("junk", READ, envelope=PROVEN)),
            "junk trusted-in-junk",
            senders=A_CONTACT,
        ),
        "from a blocked sender": row(PROVIDERS, LEARNED, senders=BLOCKING),
        "clearly good": row(PROVIDERS, "junk looks-good", GOOD),
        "not quite clearly good": row(
            PROVIDERS, LEARNED, Analysis(Score(CLEARLY_GOOD, "ham"), True)
        ),
        "clearly good, to a model with too few lessons": row(PROVIDERS, LEARNED, untrained(GOOD)),
        "clearly good, but forged": row(
            case(None, new("junk", envelope=mail(forged=True))), LEARNED, GOOD
        ),
    }
)
def test_the_provider_junks_mail(row):
    check_round(row)


def again(known, *sightings, lesson=None):
    return case(known._replace(task=Task.RECONSIDER), *sightings or [there("junk")], lesson=lesson)


@table(
    {
        "it now scores as good": returned("taken-back", again(JUNKED), GOOD),
        "it is now unsure": returned("taken-back", again(JUNKED), UNSURE),
        "it had been learned": returned(
            "taken-back", again(JUNKED, lesson=SETTLED_SPAM), GOOD, "withdraw"
        ),
        "the user has trained it": returned("taken-back", again(JUNKED, lesson=USERS_SPAM), GOOD),
        "its sender is now allowed": returned("allowed", again(JUNKED), SPAM, senders=ALLOWING),
        "its writer is now trusted": returned(
            "taken-back", again(JUNKED), untrained(SPAM), senders=RESCUED, cause="rescue"
        ),
        "the drag that ended its writer is undone": returned(
            "taken-back", again(JUNKED._replace(cause="drag")), untrained(GOOD), cause=""
        ),
        "it is a notice, which no drag ends": returned(
            "taken-back", again(JUNKED), a_notice(GOOD), senders=DRAGGED
        ),
        "it is still spam": row(again(JUNKED), "junked score"),
        "too few lessons are left to tell": row(again(JUNKED), "junked score", untrained(GOOD)),
        "it scores as spam, but with too few lessons": row(
            again(JUNKED), "junked score", untrained(SPAM)
        ),
        "it has been read there": row(again(JUNKED, there("junk", READ)), "junked score", GOOD),
        "the inbox has a twin": row(
            again(JUNKED, there("junk"), there("inbox")), "junked score", GOOD
        ),
        "the user is rescuing it": row(
            again(JUNKED, there("junk"), new("archive")),
            "junked score",
            GOOD,
            marks="fresh:archive",
        ),
        "it was put aside, and is still unsure": row(
            again(PUT_ASIDE, there("unsure")), "junked unsure", UNSURE, WITH_UNSURE
        ),
        "it was put aside, and is a stranger's notice": row(
            again(PUT_ASIDE, there("unsure")), "junked unsure", a_notice(UNSURE), WITH_UNSURE
        ),
        "it was put aside, and is now good": returned(
            "taken-back", again(PUT_ASIDE, there("unsure")), GOOD, context=WITH_UNSURE
        ),
        "the provider junked it, and it is merely good": row(
            again(DELIVERED), "junk delivered-to-junk", GOOD
        ),
        "the provider junked it, and its writer is now trusted": returned(
            "brought-back",
            again(DELIVERED._replace(envelope=PROVEN), lesson=("spam", Origin.DELIVERY)),
            SPAM,
            "withdraw",
            senders=RESCUED,
            returned_at=NOW,
        ),
        "the user dragged it": row(
            again(record("junk", mover=Mover.USER)), "junk score", GOOD, senders=ALLOWING
        ),
    }
)
def test_a_correction_calls_mail_in_junk_into_question(row):
    check_round(row)


def settles(known, analysis, senders, outcome, **noted):
    return row(known, outcome, analysis, SETTLING, senders, **noted)


IN_INBOX, IN_JUNK = case(WAITING, there("inbox", READ)), case(JUNKED, there("junk"))


@table(
    {
        "spam that was read and kept": settles(
            case(record("waiting", protection=Protection.FROM_ALL), there("inbox", READ)),
            SPAM,
            None,
            "kept suspect",
            protection=Protection.FROM_ALL,
        ),
        "the same from a blocked sender": settles(IN_INBOX, SPAM, BLOCKING, "kept suspect"),
        "the same from a contact": settles(IN_INBOX, SPAM, A_CONTACT, "kept score ham:settled"),
        "what we junked no longer scores as spam": settles(IN_JUNK, UNSURE, None, "junk score"),
        "what we junked is blocked": settles(IN_JUNK, GOOD, BLOCKING, "junk score spam:settled"),
        "what we junked was ended by a drag": settles(IN_JUNK, SPAM, DRAGGED, "junk score"),
    }
)
def test_settling_teaches_only_what_is_sure(row):
    check_round(row)


DRAG, RESCUE, ALLOW = News(has_spam=True), News(has_rescue=True), News(allows_more=True)
RECENT = record("waiting", changed_at=NOW - 3 * DAY + 1)


@table(
    {
        "a drag, and unread mail in the inbox": (DRAG, RECENT, Task.JUDGE),
        "a drag, and mail that is three days old": (
            DRAG,
            RECENT._replace(changed_at=NOW - 3 * DAY),
            None,
        ),
        "a drag, and mail that was read": (DRAG, RECENT._replace(was_read=True), None),
        "a drag, and a possible rescue": (
            DRAG,
            RECENT._replace(protection=Protection.FROM_ALL),
            None,
        ),
        "a drag, and a rescue": (DRAG, RECENT._replace(state=State.RESCUED), None),
        "a drag, and what we junked": (DRAG, JUNKED, None),
        "a rescue, and mail in the inbox": (RESCUE, RECENT, None),
        "a rescue, and what we junked": (RESCUE, JUNKED, Task.RECONSIDER),
        "a rescue, and what we put aside": (RESCUE, PUT_ASIDE, Task.RECONSIDER),
        "a rescue, and what someone else put aside": (
            RESCUE,
            PUT_ASIDE._replace(moved_at=None),
            None,
        ),
        "a rescue, and what the user swept": (RESCUE, JUNKED._replace(mover=Mover.SWEEP), None),
        "a rescue, and what is two weeks old": (
            RESCUE,
            JUNKED._replace(seen_at=NOW - 14 * DAY),
            None,
        ),
        "a rescue, and an earlier one": (RESCUE, JUNKED._replace(state=State.RESCUED), None),
        "a longer `allow`, and what the provider junked": (ALLOW, DELIVERED, Task.RECONSIDER),
    }
)
def test_what_news_calls_into_question(row):
    news, known, task = row
    assert follow_up(known, news, NOW) == task


def test_lessons_are_news_unless_they_only_settled():
    def news_from(*actions, allows_more=False):
        return news_of([Decision(WAITING, (), actions)], allows_more)

    assert news_from(Learn("spam", Origin.DELIVERY)) == DRAG
    assert news_from(Learn("ham", Origin.USER)) == RESCUE
    assert news_from(Learn("spam", Origin.SETTLED)) == News()
    assert news_from(allows_more=True) == ALLOW


def test_tasks_that_only_teach_need_no_score():
    unscored = {task for task in Task if not needs_score(record("junk", task=task))}
    assert unscored == {Task.DRAGGED_SPAM, Task.RESCUED_HAM, Task.FIRST_SPAM, Task.SCREEN}
    assert needs_score(record("junk", task=Task.DRAGGED_SPAM, mover=Mover.CLIENT))


@table(
    {
        "new mail is judged later": (None, there("inbox"), Task.JUDGE, True, "unreadable"),
        "a rescue is learned later": (WAITING, there("inbox"), Task.RESCUED_HAM, True, "score"),
        "the first run's mail is learned later": (None, there("inbox"), Task.SCREEN, True, "score"),
        "a second look is dropped": (WAITING, there("junk"), Task.RECONSIDER, False, "score"),
        "no copy is left to try": (WAITING, gone("inbox"), Task.JUDGE, False, "score"),
    }
)
def test_a_message_cannot_be_read(row):
    known, sighting, task, is_kept, reason = row
    unreadable = case(known, sighting)
    decision = Decision(WAITING._replace(task=task, reason=Reason.SCORE), unreadable.copies())
    after = without_content(decision, unreadable)
    check(after, unreadable, f"waiting {reason}", task=task if is_kept else None)


def test_a_drag_in_a_slip_is_learned_as_one():
    dragged = Decision(record("junk", task=Task.DRAGGED_SPAM, mover=Mover.USER), ())
    done = conclude(dragged, case(None), Analysis(is_slip=True), Senders(), USUAL)
    assert done.action(Learn) == Learn("spam", Origin.SLIP)
