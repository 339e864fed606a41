"""What a round makes of each event in a mailbox, with no server or database.

The other files of this name take the conclusions, moves, rescues, senders and first run.
"""

from imapspam.store.records import DAY, Mover, Protection, Reason, Task
from imapspam.sync.cases import Decision
from imapspam.sync.decide.senders import Senders
from tests.support.cases import (
    ANSWERED,
    DELETED,
    DELIVERED,
    EARLIER,
    FLAGGED,
    GOOD,
    JUNKED,
    MARKED,
    NOW,
    PRESUMED,
    PUT_ASIDE,
    READ,
    SENDER,
    SETTLED_GOOD,
    SETTLED_SPAM,
    SETTLING,
    UNSURE,
    USERS_GOOD,
    USERS_SPAM,
    USUAL,
    case,
    check_round,
    gone,
    mail,
    new,
    record,
    row,
    table,
    there,
    unchecked,
    with_folders,
)

WAITING, KEPT, FILED = record("waiting"), record("kept"), record("filed")
RESCUED = record("rescued", reason=Reason.RESCUED, protection=Protection.FROM_ALL)
TO_JUDGE = record("waiting", task=Task.JUDGE)
BLOCKING = Senders(block=[SENDER])
NO_TRASH = with_folders(has_trash=False, trash_is_used=False)
NEW_JUNK = with_folders(junk_is_new=True)
WITH_UNSURE = with_folders(unsure="unsure")
UNTRAINED = USUAL._replace(needs_good_mail=True)
A_DRAG = "junk dragged spam:user"


@table(
    {
        "new spam": row(
            case(None, new("inbox", date=EARLIER)),
            "moving score move:inbox",
            marks="moving:inbox",
            received_at=EARLIER,
            seen_at=NOW,
            moved_at=NOW,
            mover=Mover.FILTER,
            was_read=False,
        ),
        "new spam in a watched folder": row(
            case(None, new("watched")),
            "moving score move:watched",
            marks="moving:watched",
            home="watched",
        ),
        "new good mail": row(case(None, new("inbox")), "waiting score", GOOD, changed_at=NOW),
        "a reply to the user's own message": row(
            case(None, new("inbox", envelope=mail(replies_to=("<mine>", "<last>")))),
            "waiting reply",
            context=USUAL._replace(sent_ids={"<mine>"}),
            envelope=mail(replies_to=("<last>",)),
        ),
        **{
            f"the user got to it first: {flag[1:]}": row(
                case(None, new("inbox", flag)),
                "waiting already-read",
                senders=BLOCKING,
                protection=Protection.FROM_PASSES,
                was_read=True,
            )
            for flag in (READ, ANSWERED, FLAGGED, "\\draft")
        },
        "old mail is filed in the inbox": row(case(None, new("inbox", is_old=True)), "kept old"),
        "another machine junked it, and the user rescued it": row(
            case(None, new("inbox", MARKED)),
            "waiting maybe-rescued",
            senders=BLOCKING,
            protection=Protection.FROM_ALL,
        ),
        "its date suggests a rescue": row(
            case(None, new("inbox", is_out_of_order=True)),
            "waiting maybe-rescued",
            protection=Protection.FROM_ALL,
            verdict="spam",
        ),
        "its date suggests a rescue, but it is blocked": row(
            case(None, new("inbox", is_out_of_order=True)),
            "moving blocked move:inbox",
            senders=BLOCKING,
            marks="moving:inbox",
            protection=Protection.NONE,
        ),
        "it was deleted before we looked": row(case(None, new("inbox", DELETED)), None),
        "a server rule filed one copy, and the inbox gets the other later": row(
            case(FILED, there("work"), new("inbox")),
            "moving score move:inbox",
            marks="moving:inbox",
        ),
    }
)
def test_mail_arrives_in_the_inbox(row):
    check_round(row)


@table(
    {
        **{
            f"a server rule files it in {folder}": row(
                case(None, new(folder, READ)), "filed filed", seen_at=NOW
            )
            for folder in ("work", "archive", "trash")
        },
        "old mail comes into view": row(case(None, new("work", is_old=True)), "kept filed"),
        "All Mail shows it before the inbox does": row(case(None, new("all")), None),
        "it has a label, and All Mail repeats it": row(
            case(None, new("all"), new("work")), "filed filed"
        ),
        "the user files their own message": row(
            case(None, new("work")), None, context=USUAL._replace(own_addresses={SENDER})
        ),
        "it went from Junk to Trash before we looked": row(
            case(None, new("junk", DELETED), new("trash")), None
        ),
        **{
            f"good lessons are wanted, and it is read in {folder}": row(
                case(None, new(folder, READ)),
                "kept first-run ham:settled",
                context=UNTRAINED,
                presumed=True,
                watched=False,
            )
            for folder in ("work", "archive", "all")
        },
        "good lessons are wanted, but it is unread": row(
            case(None, new("work")), "filed filed", context=UNTRAINED
        ),
    }
)
def test_mail_arrives_elsewhere(row):
    check_round(row)


@table(
    {
        "the provider junks it": row(
            case(None, new("junk")), "junk delivered-to-junk spam:delivery", mover=Mover.PROVIDER
        ),
        "the provider junks it, and Junk is new": row(
            case(None, new("junk")), "junk delivered-to-junk spam:delivery", context=NEW_JUNK
        ),
        "the provider junks what was trained as spam": row(
            case(None, new("junk"), lesson=USERS_SPAM), "junk delivered-to-junk spam:delivery"
        ),
        "a renamed Junk brings old mail into view": row(
            case(None, new("junk", is_old=True)), "junk old", context=NEW_JUNK
        ),
        "Junk is renamed": row(case(JUNKED, new("junk")), "junked score", context=NEW_JUNK),
        "it goes from one Junk folder to the other": row(
            case(DELIVERED, gone("junk"), new("second-junk")), "junk delivered-to-junk"
        ),
        "another machine moved it before we saw it": row(
            case(None, new("junk", MARKED)), "junked other-machine", changed_at=NOW
        ),
        **{
            f"another machine moved what was {known.state}": row(
                case(known, gone("inbox"), new("junk", "imapspam-3fa9")),
                "junked other-machine",
                mover=Mover.UNKNOWN,
                changed_at=NOW,
                presumed=False,
                watched=False,
            )
            for known in (TO_JUDGE, FILED, PRESUMED)
        },
        "the user drags it": row(
            case(PRESUMED, gone("inbox"), new("junk")),
            A_DRAG,
            GOOD,
            mover=Mover.USER,
            home="inbox",
            changed_at=NOW,
            missed_at=NOW,
            presumed=False,
            watched=False,
        ),
        "the user drags it to the second Junk folder": row(
            case(KEPT, gone("inbox"), new("second-junk")), A_DRAG
        ),
        "the user takes a rescue back": row(
            case(RESCUED._replace(moved_at=EARLIER), gone("inbox"), new("junk", MARKED)),
            A_DRAG,
            protection=Protection.NONE,
            moved_at=None,
        ),
        "the user drags what we brought back": row(
            case(record("waiting", mover=Mover.PROVIDER), gone("inbox"), new("junk", MARKED)),
            A_DRAG,
            senders=Senders(allow=[SENDER]),
            mover=Mover.USER,
        ),
        "the user drags the twin of what we junked": row(
            case(JUNKED, gone("inbox"), new("junk")), A_DRAG
        ),
        "the user drags old mail that we never saw": row(
            case(None, new("junk", is_old=True)), A_DRAG
        ),
        "the user drags what was trained as good": row(
            case(None, new("junk"), lesson=USERS_GOOD), A_DRAG, home=""
        ),
        "the user drags it before we looked, leaving a deleted copy": row(
            case(None, new("inbox", DELETED), new("junk")), A_DRAG, home="inbox"
        ),
        "there is a new copy in both the inbox and Junk": row(
            case(None, new("inbox"), new("junk")), A_DRAG, marks="fresh:inbox"
        ),
        "a copy that was filed a while ago proves no later rescue": row(
            case(KEPT, gone("inbox"), new("archive"), new("junk")), A_DRAG
        ),
        "the mail client's filter moves good mail": row(
            case(WAITING, gone("inbox"), new("junk", "junk")),
            "junk dragged spam:delivery",
            GOOD,
            mover=Mover.CLIENT,
        ),
        "the mail client's filter moves what we take for spam too": row(
            case(WAITING, gone("inbox"), new("junk", "$junk")), A_DRAG, mover=Mover.USER
        ),
        "a filter that sets $Junk moves good mail": row(
            case(WAITING, gone("inbox"), new("junk", "$junk")), "junk dragged spam:delivery", GOOD
        ),
        "the user reads it and presses the Junk button": row(
            case(WAITING, gone("inbox"), new("junk", "$junk", READ)), A_DRAG, GOOD
        ),
    }
)
def test_mail_turns_up_in_junk(row):
    check_round(row)


@table(
    {
        "from the archive": row(
            case(KEPT, gone("all"), gone("archive"), new("junk")), A_DRAG, home="archive"
        ),
        "from a label": row(
            case(KEPT, gone("all"), gone("work"), new("junk")), A_DRAG, home="work"
        ),
        "from All Mail alone": row(case(KEPT, gone("all"), new("junk")), A_DRAG, home="all"),
        "from a folder that may be Trash": row(
            case(KEPT, gone("work"), new("junk")), A_DRAG, context=NO_TRASH, home=""
        ),
        "from such a folder, but it was good mail": row(
            case(KEPT, gone("work"), new("junk"), lesson=SETTLED_GOOD),
            A_DRAG,
            context=NO_TRASH,
            home="work",
        ),
    }
)
def test_a_drag_remembers_where_it_came_from(row):
    check_round(row)


@table(
    {
        "another machine puts it there": row(
            case(None, new("unsure", MARKED)),
            "junked unsure",
            context=WITH_UNSURE,
            mover=Mover.UNSURE,
        ),
        "the user puts good mail there": row(
            case(KEPT, gone("inbox"), new("unsure"), lesson=SETTLED_GOOD),
            "junked unsure",
            context=WITH_UNSURE,
            seen_at=EARLIER,
        ),
        "the user puts what we junked there": row(
            case(JUNKED, gone("junk"), new("unsure"), lesson=SETTLED_SPAM),
            "junked unsure",
            context=WITH_UNSURE,
            mover=Mover.UNSURE,
            moved_at=None,
        ),
        **{
            f"the user puts it there while it is {state}": row(
                case(JUNKED._replace(state=state), gone("junk"), new("unsure")),
                "junked unsure",
                context=WITH_UNSURE,
                mover=Mover.UNSURE,
            )
            for state in ("moving", "returning")
        },
        "it is left there": row(
            case(PUT_ASIDE, there("unsure")),
            "junk unsure",
            context=with_folders(SETTLING, unsure="unsure"),
        ),
        "it is dragged on to Junk": row(
            case(PUT_ASIDE, gone("unsure"), new("junk", MARKED)),
            A_DRAG,
            context=WITH_UNSURE,
            home="unsure",
        ),
        "it is dragged on to Junk before we have seen our move": row(
            case(
                PUT_ASIDE._replace(state="moving"), gone("inbox", moving=True), new("junk", MARKED)
            ),
            A_DRAG,
            context=WITH_UNSURE,
            home="unsure",
        ),
        "that drag is taken back": row(
            case(record("junk", home="unsure"), gone("junk"), new("unsure"), lesson=USERS_SPAM),
            "junked unsure withdraw",
            context=WITH_UNSURE,
        ),
        "it was trained as good before the drag was taken back": row(
            case(record("junk", home="unsure"), gone("junk"), new("unsure"), lesson=USERS_GOOD),
            "junked unsure",
            context=WITH_UNSURE,
        ),
        "it is dragged to the inbox": row(
            case(PUT_ASIDE, gone("unsure"), new("inbox", MARKED)),
            "rescued rescued ham:user",
            context=WITH_UNSURE,
        ),
        "that rescue is taken back": row(
            case(
                RESCUED._replace(mover=Mover.UNSURE),
                gone("inbox"),
                new("unsure"),
                lesson=USERS_GOOD,
            ),
            "junked unsure withdraw",
            context=WITH_UNSURE,
        ),
        "the user puts there what they rescued from Junk": row(
            case(RESCUED, gone("inbox"), new("unsure"), lesson=USERS_GOOD),
            "junked unsure",
            context=WITH_UNSURE,
        ),
        "that rescue is taken back, to Junk": row(
            case(RESCUED._replace(mover=Mover.UNSURE), gone("inbox"), new("junk", MARKED)),
            A_DRAG,
            context=WITH_UNSURE,
            home="inbox",
        ),
    }
)
def test_the_folder_for_unsure_mail(row):
    check_round(row)


@table(
    {
        "it is still unread": row(
            case(TO_JUDGE, there("inbox")), "moving score move:inbox", marks="moving:inbox"
        ),
        "it has been read": row(
            case(TO_JUDGE, there("inbox", READ)), "waiting score", was_read=True
        ),
        "it has been filed": row(case(TO_JUDGE, gone("inbox"), new("archive")), "waiting score"),
        "the inbox could not be opened": row(case(TO_JUDGE, unchecked("inbox")), "waiting score"),
        "it is protected as a rescue, and its sender is blocked": row(
            case(TO_JUDGE._replace(protection=Protection.FROM_ALL), there("inbox")),
            "waiting score",
            senders=BLOCKING,
        ),
        "another machine has junked it, and the user has rescued it": row(
            case(TO_JUDGE, gone("inbox"), new("inbox", MARKED)),
            "waiting maybe-rescued",
            senders=BLOCKING,
            protection=Protection.FROM_ALL,
        ),
        "the user has moved it to a watched folder": row(
            case(TO_JUDGE, gone("inbox"), new("watched")),
            "waiting already-read",
            protection=Protection.FROM_PASSES,
        ),
    }
)
def test_judging_again(row):
    check_round(row)


@table(
    {
        "a rescued message goes to the archive and back": row(
            case(RESCUED, gone("archive"), new("inbox", MARKED)),
            "rescued rescued",
            protection=Protection.FROM_ALL,
        ),
        "a possible rescue goes to the archive and back, with no keyword": row(
            case(record("waiting", protection=Protection.FROM_ALL), gone("archive"), new("inbox")),
            "waiting score",
            protection=Protection.FROM_ALL,
        ),
        "kept mail goes back to the inbox": row(
            case(KEPT, gone("archive"), new("inbox")), "kept score", protection=Protection.NONE
        ),
        "kept mail is deleted": row(
            case(KEPT, gone("inbox"), new("trash", READ), lesson=SETTLED_GOOD),
            "kept score",
            was_read=False,
        ),
        "a client sets $Junk and moves nothing": row(
            case(KEPT, there("inbox", "$junk"), lesson=SETTLED_GOOD), "kept score"
        ),
        "a client sets $NotJunk and moves nothing": row(
            case(DELIVERED, there("junk", "$notjunk")), "junk delivered-to-junk", context=SETTLING
        ),
    }
)
def test_changes_that_mean_nothing(row):
    check_round(row)


@table(
    {
        "it stays unread": row(case(PRESUMED, there("inbox")), "kept score", watched=True),
        "it is read": row(case(PRESUMED, there("inbox", READ)), "kept score", watched=False),
        "it is filed": row(
            case(PRESUMED, gone("inbox"), new("archive")), "kept score", watched=False
        ),
        "it is read and deleted": row(
            case(PRESUMED, gone("inbox"), new("trash", READ), lesson=SETTLED_GOOD), "kept score"
        ),
        "it is deleted unread": row(
            case(PRESUMED._replace(task=Task.SCREEN), gone("inbox"), lesson=SETTLED_GOOD),
            "kept deleted-unread withdraw",
            presumed=False,
            watched=False,
        ),
        "it is deleted unread, and All Mail repeats Trash": row(
            case(PRESUMED, gone("inbox"), there("all"), new("trash"), lesson=SETTLED_GOOD),
            "kept deleted-unread withdraw",
        ),
        "it is deleted unread, but the user had trained it": row(
            case(PRESUMED, gone("inbox"), lesson=USERS_GOOD), "kept deleted-unread"
        ),
    }
)
def test_mail_that_was_presumed_good_while_unread(row):
    check_round(row)


def settling(known, *sightings, outcome, analysis=GOOD, context=SETTLING, **details):
    return row(case(known, *sightings), outcome, analysis, context, **details)


LEARNED = "kept score ham:settled"
LAST_CHANCE = SETTLING.settle_before - 30 * DAY


@table(
    {
        **{
            f"it is read, and lies in {folder}": settling(
                WAITING, there(folder, READ), outcome=LEARNED
            )
            for folder in ("inbox", "archive", "all", "work")
        },
        "it is read, but not yet due": settling(
            record("waiting", changed_at=SETTLING.settle_before),
            there("inbox", READ),
            outcome="waiting score",
        ),
        "it is read, in a folder that may be Trash": settling(
            WAITING,
            there("work", READ),
            outcome="waiting score",
            context=with_folders(SETTLING, has_trash=False),
        ),
        **{
            f"it lies in {folder}, and a server rule left a copy": settling(
                WAITING, there(folder), there("archive", READ), outcome="waiting score"
            )
            for folder in ("trash", "junk")
        },
        "it is read in the inbox, and its twin is deleted": settling(
            WAITING, there("trash"), there("inbox", READ), outcome=LEARNED
        ),
        "it is unread": settling(
            record("waiting", changed_at=LAST_CHANCE), there("inbox"), outcome="waiting score"
        ),
        "it is flagged, but unread": settling(
            WAITING, there("inbox", FLAGGED), outcome="waiting score"
        ),
        "it has been unread for a month": settling(
            record("waiting", changed_at=LAST_CHANCE - 1), there("inbox"), outcome="kept score"
        ),
        "a server rule filed it, and it is unread": settling(
            FILED, there("work"), outcome="kept score"
        ),
        "it is read and kept, though we are unsure of it": settling(
            WAITING, there("inbox", READ), outcome=LEARNED, analysis=UNSURE
        ),
        "what we moved is unread in Junk": row(
            case(JUNKED, there("junk")), "junk score spam:settled", context=SETTLING
        ),
        "what we moved is not yet due": row(
            case(JUNKED._replace(changed_at=SETTLING.settle_before), there("junk")),
            "junked score",
            context=SETTLING,
        ),
        "what we moved is read in Junk, as a code may be": row(
            case(JUNKED, there("junk", READ)), "junk score", context=SETTLING
        ),
        "what we moved has been purged": row(
            case(JUNKED, gone("junk")), "junk score", context=SETTLING
        ),
        "what we moved is half way through a rescue": row(
            case(JUNKED, there("junk"), new("inbox")),
            "junked score",
            context=SETTLING,
            marks="fresh:inbox",
        ),
        "what the user swept was read": settling(
            JUNKED._replace(mover=Mover.SWEEP),
            there("junk", READ),
            outcome="junk score spam:settled",
        ),
    }
)
def test_settling(row):
    check_round(row)


def test_only_what_the_ledger_does_not_say_yet_is_stored():
    seen = there("inbox")
    as_it_was = Decision(WAITING, (seen.copy,))
    assert not as_it_was.is_news(case(WAITING, seen))
    assert as_it_was.is_news(case(KEPT, seen))
    assert as_it_was.is_news(case(WAITING, seen, gone("archive")))
    # A rebuilt folder gives a known copy a new UID, and its headers are then read again.
    assert as_it_was.is_news(case(WAITING, seen._replace(envelope=mail())))
