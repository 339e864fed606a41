"""Whether mail that left Junk was rescued, or only filed or deleted."""

from imapspam.store.records import Protection, State
from imapspam.sync.cases import OwnFolder
from tests.support.cases import (
    DELETED,
    EARLIER,
    JUNKED,
    NOW,
    PRESUMED,
    READ,
    case,
    check_round,
    gone,
    new,
    record,
    row,
    table,
    there,
    unchecked,
    with_folders,
)

A_RESCUE, HOUSEKEEPING = "rescued rescued ham:user", "junk score"


def from_junk_to(*folders, known=JUNKED, flags=()):
    return case(known, gone("junk"), *(new(folder, *flags) for folder in folders))


def work_holds(good_lessons, from_junk=0, **facts):
    return with_folders(own_folders={"work": OwnFolder(good_lessons, from_junk)}, **facts)


@table(
    {
        "to the inbox": row(
            from_junk_to("inbox"), A_RESCUE, protection=Protection.FROM_ALL, changed_at=NOW
        ),
        "to a watched folder": row(from_junk_to("watched"), A_RESCUE),
        "to the archive": row(from_junk_to("archive"), A_RESCUE),
        "to All Mail alone, which is how Gmail archives": row(from_junk_to("all"), A_RESCUE),
        "to the inbox, and the server puts a copy in Trash": row(
            from_junk_to("inbox", "trash"), A_RESCUE
        ),
        "to the archive, and the server puts a copy in Trash": row(
            from_junk_to("archive", "trash"), A_RESCUE
        ),
        "to the inbox, by way of Trash": row(case(JUNKED, gone("trash"), new("inbox")), A_RESCUE),
        "to the archive, by way of Trash": row(
            case(JUNKED, gone("trash"), new("archive")), A_RESCUE
        ),
        "to Trash": row(from_junk_to("trash"), "junked score"),
        "to Trash, which All Mail repeats": row(
            from_junk_to("trash", "all"), "junked score", marks="fresh:all"
        ),
        "to a label for old spam, which All Mail repeats": row(
            from_junk_to("ignored", "all"), HOUSEKEEPING
        ),
        "the client has copied it, and not yet deleted it": row(
            case(JUNKED, there("junk"), new("archive")), "junked score", marks="fresh:archive"
        ),
        "the client has copied it, and Junk could not be opened": row(
            case(JUNKED, unchecked("junk"), new("inbox")), "junked score", marks="fresh:inbox"
        ),
        "the client now deletes what it copied": row(
            case(JUNKED, there("junk", DELETED), there("inbox", fresh=True)), A_RESCUE
        ),
        "it is purged, and a server rule once filed a copy": row(
            case(JUNKED, gone("junk"), there("archive")), "junked score"
        ),
        **{
            f"it went to Junk and on to {folder} before we looked": row(
                case(None, new("junk", DELETED, date=EARLIER), new(folder)),
                A_RESCUE,
                context=work_holds(9),
                received_at=EARLIER,
            )
            for folder in ("inbox", "archive", "work")
        },
        "old mail went to Junk and back between two passes": row(
            case(PRESUMED, gone("inbox"), new("junk", DELETED, is_old=True), new("inbox")),
            A_RESCUE,
            presumed=False,
            watched=False,
        ),
        "a rebuilt Junk shows the deleted copy of an old rescue": row(
            case(None, new("junk", DELETED, is_old=True), new("inbox", is_old=True)),
            "kept old",
            context=with_folders(junk_is_new=True),
        ),
    }
)
def test_mail_leaves_junk(row):
    check_round(row)


@table(
    {
        "it holds good mail": row(from_junk_to("work"), A_RESCUE, context=work_holds(3, 2)),
        "it holds good mail, and All Mail repeats it": row(
            from_junk_to("work", "all"), A_RESCUE, context=work_holds(3)
        ),
        "it holds too little good mail, and All Mail repeats it": row(
            from_junk_to("work", "all"), HOUSEKEEPING, context=work_holds(2)
        ),
        "it keeps collecting junk": row(
            from_junk_to("work"), HOUSEKEEPING, context=work_holds(9, 3)
        ),
        "Trash is unused, and the message is unread": row(
            from_junk_to("work"), HOUSEKEEPING, context=work_holds(9, trash_is_used=False)
        ),
        "Trash is unused, but the message is read": row(
            from_junk_to("work", flags=[READ]), A_RESCUE, context=work_holds(9, trash_is_used=False)
        ),
        "no Trash is known": row(
            from_junk_to("work", flags=[READ]),
            HOUSEKEEPING,
            context=work_holds(9, trash_is_used=False, has_trash=False),
        ),
        "it was dragged from there": row(
            from_junk_to("work", known=JUNKED._replace(home="work")),
            A_RESCUE,
            context=work_holds(0),
        ),
    }
)
def test_mail_goes_from_junk_to_a_folder_of_the_users_own(row):
    check_round(row)


ARCHIVED = from_junk_to("archive")


def archived_with(others, outcome, junk_size=100):
    return row(ARCHIVED, outcome, context=with_folders(junk_size=junk_size), others=tuple(others))


@table(
    {
        "five go to the archive": archived_with([ARCHIVED] * 4, A_RESCUE),
        "six go to the archive": archived_with([ARCHIVED] * 5, HOUSEKEEPING),
        "two of two go": archived_with([ARCHIVED], A_RESCUE, junk_size=2),
        "three of six go": archived_with([ARCHIVED] * 2, HOUSEKEEPING, junk_size=6),
        "three of seven go": archived_with([ARCHIVED] * 2, A_RESCUE, junk_size=7),
        "many that we had not seen go too": archived_with(
            [case(None, new("junk", DELETED), new("archive"))] * 5, HOUSEKEEPING
        ),
        "many that we were still moving go too": archived_with(
            [case(JUNKED._replace(state=State.MOVING), new("archive"))] * 5, HOUSEKEEPING
        ),
        "many go to the inbox meanwhile": archived_with([from_junk_to("inbox")] * 9, A_RESCUE),
        "many are deleted meanwhile": archived_with([from_junk_to("trash")] * 9, A_RESCUE),
        "many are copied and stay in Junk": archived_with(
            [case(JUNKED, there("junk"), new("archive"))] * 9, A_RESCUE
        ),
        "the inbox is archived meanwhile": archived_with(
            [case(record("kept"), gone("inbox"), new("archive"))] * 9, A_RESCUE
        ),
        "earlier rescues are archived meanwhile": archived_with(
            [from_junk_to("archive", known=record("rescued"))] * 9, A_RESCUE
        ),
        "all of Junk goes to the inbox": row(
            from_junk_to("inbox"), A_RESCUE, others=(from_junk_to("inbox"),) * 19
        ),
    }
)
def test_much_mail_leaves_junk_at_once(row):
    check_round(row)
