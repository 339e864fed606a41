"""Which of the mail that is already there the first run learns from."""

from imapspam.imap.folders import Role
from imapspam.store.records import Protection, Reason, Task
from imapspam.sync.cases import Analysis
from imapspam.sync.decide import first_run
from imapspam.sync.decide.events import decide
from imapspam.sync.decide.first_run import choose_lessons, sample_sizes, with_spoiled_folders
from imapspam.sync.decide.senders import Senders
from tests.support.cases import (
    DELETED,
    MARKED,
    PRESUMED,
    READ,
    SENDER,
    SETTLED_GOOD,
    USERS_GOOD,
    USUAL,
    case,
    check_round,
    gone,
    mail,
    new,
    row,
    table,
    there,
    with_folders,
)

FIRST_RUN = USUAL._replace(is_first_run=True)
PLAIN, SUSPECT = Analysis(), Analysis(is_suspect=True)
LEARNED = "kept first-run ham:settled"
TO_SCREEN = PRESUMED._replace(task=Task.SCREEN, reason=Reason.FIRST_RUN)


@table(
    {
        "mail in Junk": row(
            case(None, new("junk")), "junk first-run spam:settled", PLAIN, FIRST_RUN
        ),
        "mail in Junk, with a copy in the inbox": row(
            case(None, new("junk"), new("inbox")),
            "junk first-run spam:settled",
            PLAIN,
            FIRST_RUN,
            marks="fresh:inbox",
        ),
        "an allowed sender's mail in Junk": row(
            case(None, new("junk")),
            "junk trusted-in-junk",
            PLAIN,
            FIRST_RUN,
            Senders(allow=[SENDER]),
        ),
        "mail in the folder for unsure mail": row(
            case(None, new("unsure")),
            "junked unsure",
            PLAIN,
            with_folders(FIRST_RUN, unsure="unsure"),
        ),
        "unread mail in the inbox": row(
            case(None, new("inbox")),
            LEARNED,
            PLAIN,
            FIRST_RUN,
            presumed=True,
            watched=True,
            protection=Protection.NONE,
        ),
        "read mail in the inbox": row(
            case(None, new("inbox", READ)), LEARNED, PLAIN, FIRST_RUN, watched=False
        ),
        "spam in the inbox": row(case(None, new("inbox")), "kept suspect", SUSPECT, FIRST_RUN),
        "what was rescued from an earlier installation": row(
            case(None, new("inbox", MARKED)),
            LEARNED,
            SUSPECT,
            FIRST_RUN,
            protection=Protection.FROM_ALL,
        ),
        "later spam shows up presumed mail": row(
            case(TO_SCREEN, there("inbox"), lesson=SETTLED_GOOD), "kept suspect withdraw", SUSPECT
        ),
        "later spam shows up what the user has trained as good": row(
            case(TO_SCREEN, there("inbox"), lesson=USERS_GOOD), "kept suspect", SUSPECT
        ),
        "a suspect is cleared": row(
            case(TO_SCREEN._replace(reason=Reason.SUSPECT), there("inbox")), LEARNED, PLAIN
        ),
        "presumed mail is cleared again": row(
            case(TO_SCREEN, there("inbox"), lesson=SETTLED_GOOD), "kept first-run", PLAIN
        ),
    }
)
def test_the_first_run_learns_and_moves_nothing(row):
    check_round(row)


def test_presumed_mail_says_so_even_before_it_can_be_read():
    assert decide(case(None, new("inbox")), FIRST_RUN).record.reason == Reason.FIRST_RUN


TWENTY = {f"other {number}": 50 for number in range(20)}


@table(
    {
        "the inbox has enough": (2000, {"archive": 9}, {}),
        "the inbox lacks one": (1999, {"archive": 9}, {"archive": 2}),
        "no Trash is known, so any folder may be it": (
            500,
            {"archive": 9, "other": 9},
            {"archive": 3000},
        ),
        "the user's folders share the room": (
            1000,
            {"trash": 9, "other 1": 9, "other 2": 9, "other 3": 9, "other empty": 0},
            {"other 1": 666, "other 2": 666, "other 3": 666},
        ),
        "only the largest are opened": (
            1999,
            {"trash": 0, "other 00": 9, **TWENTY},
            dict.fromkeys(TWENTY, 1),
        ),
        "All Mail may repeat Trash": (
            1000,
            {"archive": 9, "all": 9, "trash": 9},
            {"archive": 2000, "all": 4000, "trash": 2000},
        ),
    }
)
def test_how_much_of_each_folder_is_read(row):
    in_inbox, sizes, expected = row
    roles = {name: Role(name.split()[0]) for name in sizes}
    assert sample_sizes(roles, sizes, in_inbox) == expected


def filed(folder, names, *flags, **details):
    """One message for each letter."""
    return [new(folder, *flags, identity=name, **details) for name in names]


@table(
    {
        "Junk, the inbox and the archive, read or not": (
            filed("junk", "a") + filed("inbox", "b") + filed("archive", "c"),
            "abc",
        ),
        "nothing that is deleted": (filed("inbox", "a", DELETED) + filed("trash", "b"), ""),
        "not what All Mail repeats of Trash": (filed("all", "ab") + filed("trash", "a"), "b"),
        "no draft": (filed("all", "a", "\\draft"), ""),
        "not the user's own mail": (filed("all", "a", envelope=mail("me@example.com")), ""),
        "the read mail of a folder that is mostly read": (
            filed("work", "abc", READ) + filed("work", "d"),
            "abc",
        ),
        "nothing of a folder with much unread mail": (
            filed("work", "ab", READ) + filed("work", "c"),
            "",
        ),
    }
)
def test_which_mail_is_learned(row):
    sightings, expected = row
    assert choose_lessons(sightings, {"me@example.com"}) == set(expected)


def test_the_inbox_comes_first_and_then_the_newest_of_what_was_filed(monkeypatch):
    monkeypatch.setattr(first_run, "LESSONS_OF_EACH_KIND", 3)
    archive = filed("archive", "a", date=8) + filed("archive", "bc", date=7) + filed("archive", "d")
    repeated = filed("junk", "j") + filed("all", "j", date=9)
    assert choose_lessons(archive + repeated + filed("inbox", "i"), set()) == set("jiac")


def test_a_folder_in_which_more_than_a_tenth_is_spam_teaches_nothing():
    def suspects_among(folder, names, *more):
        cases = [case(None, seen) for seen in (*filed(folder, names), *more)]
        return with_spoiled_folders({"a"}, cases)

    assert suspects_among("work", "abcdefghij") == {"a"}
    assert suspects_among("work", "abcdefghi", gone("work", identity="j")) == set("abcdefghi")
    assert suspects_among("inbox", "ab") == {"a"}
