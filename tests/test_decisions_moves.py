"""Our own moves, from intent to confirmation, and those that the user asks for."""

from imapspam.store.records import DAY, Mover, Protection, Reason, State, Task
from imapspam.sync.decide.moves import is_too_late, may_copy
from imapspam.sync.decide.requests import may_be_swept, offer, sweeping, undoing
from imapspam.sync.decide.senders import Senders
from tests.support.cases import (
    ANSWERED,
    DELETED,
    DELIVERED,
    FLAGGED,
    GOOD,
    JUNKED,
    MARKED,
    NOW,
    PRESUMED,
    READ,
    SENDER,
    SETTLED_GOOD,
    SETTLED_SPAM,
    SPAM,
    USERS_GOOD,
    USUAL,
    case,
    check,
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

HOUR = 3600
MOVING = JUNKED._replace(state=State.MOVING, changed_at=NOW - HOUR)
SWEEPING, PUTTING_ASIDE = (MOVING._replace(mover=m) for m in (Mover.SWEEP, Mover.UNSURE))
RETURNING = JUNKED._replace(state=State.RETURNING, reason=Reason.TAKEN_BACK)
UNDOING = RETURNING._replace(reason=Reason.UNDONE, protection=Protection.FROM_ALL)
WAITING = record("waiting")
ORIGINAL, TWIN, MOVED = (state("inbox", moving=True) for state in (there, there, gone))
IN_JUNK, LEFT_JUNK = (state("junk", moving=True) for state in (there, gone))
SERVER_SAID_OK = USUAL._replace(transferred={"id"})
UNREADABLE_IN_JUNK = with_folders(junk_has_unreadable=True)
WITH_UNSURE = with_folders(unsure="unsure")
A_RESCUE = "rescued rescued ham:user"


@table(
    {
        "MOVE has moved it": row(case(MOVING, MOVED, new("junk")), "junked score"),
        "it has reached the folder for unsure mail": row(
            case(PUTTING_ASIDE, ORIGINAL, new("unsure")),
            "junked score remove:inbox",
            context=WITH_UNSURE,
            marks="moving:inbox",
            moved_at=MOVING.moved_at,
        ),
        "COPY has copied it": row(
            case(MOVING, ORIGINAL, there("archive"), new("junk")),
            "junked score remove:inbox",
            marks="moving:inbox",
        ),
        "both twins were copied": row(
            case(MOVING, ORIGINAL, TWIN, new("junk"), new("junk")),
            "junked score remove:inbox,inbox",
            marks="moving:inbox moving:inbox",
        ),
        "only one of two twins has a copy, so neither is removed": row(
            case(MOVING, ORIGINAL, TWIN, new("junk")), "junked score"
        ),
        "one twin was moved, and its copy does not stand for the other": row(
            case(MOVING, MOVED, TWIN, new("junk")), "junked score"
        ),
        "a twin arrives meanwhile, and is not ours to remove": row(
            case(MOVING, ORIGINAL, new("inbox"), new("junk")),
            "junked score remove:inbox",
            marks="moving:inbox fresh:inbox",
        ),
        "an older twin in Junk is not our copy": row(
            case(MOVING, ORIGINAL, there("junk")), "moving score move:inbox", marks="moving:inbox"
        ),
        "our copy has been deleted already": row(
            case(MOVING, ORIGINAL, new("junk", DELETED)),
            "moving score move:inbox",
            marks="moving:inbox",
        ),
        "a crash came before the move": row(
            case(MOVING, ORIGINAL, there("archive")),
            "moving score move:inbox",
            marks="moving:inbox",
        ),
        "a crash came before the move to the folder for unsure mail": row(
            case(PUTTING_ASIDE, ORIGINAL),
            "moving score move:inbox",
            context=WITH_UNSURE,
            marks="moving:inbox",
        ),
        "that folder has since left the config": row(
            case(PUTTING_ASIDE, ORIGINAL), "waiting score", protection=Protection.NONE
        ),
        "the user reads it first": row(
            case(MOVING, there("inbox", READ, moving=True)),
            "waiting already-read",
            protection=Protection.FROM_PASSES,
            moved_at=None,
        ),
        "a sweep takes read mail too": row(
            case(SWEEPING, there("inbox", READ, moving=True)),
            "moving score move:inbox",
            marks="moving:inbox",
        ),
        "the server said OK, and no copy shows": row(
            case(MOVING, ORIGINAL),
            "waiting unconfirmed",
            context=SERVER_SAID_OK,
            protection=Protection.FROM_PASSES,
        ),
        "our copy may be what cannot be read in Junk": row(
            case(MOVING, ORIGINAL), "moving score", context=UNREADABLE_IN_JUNK, marks="moving:inbox"
        ),
        "that has gone on for a day": row(
            case(MOVING._replace(changed_at=NOW - DAY), ORIGINAL),
            "waiting unconfirmed",
            context=UNREADABLE_IN_JUNK,
        ),
        "the server is slow to show the moved message": row(case(MOVING, MOVED), "moving score"),
        "it has not shown for an hour": row(
            case(MOVING._replace(changed_at=NOW - HOUR - 1), MOVED), "junk score"
        ),
        "the user has deleted it from Junk": row(case(MOVING, MOVED, new("trash")), "junk score"),
        "the user has filed it where nothing is rescued": row(
            case(MOVING, MOVED, new("all"), new("ignored")), "junk score"
        ),
        "only an older twin is left in Junk": row(case(MOVING, MOVED, there("junk")), "junk score"),
        "the user has rescued it": row(case(MOVING, MOVED, new("inbox")), A_RESCUE),
        "the user has rescued it to the archive": row(
            case(MOVING, MOVED, new("archive")), A_RESCUE
        ),
        "the user has rescued our copy, and the original stays": row(
            case(MOVING, ORIGINAL, new("inbox")), A_RESCUE
        ),
        "a deleted copy in Junk shows that it was rescued to the archive": row(
            case(MOVING, ORIGINAL, new("junk", DELETED), new("archive")), A_RESCUE
        ),
        **{
            f"a copy in {folder} may be a rescue or a server rule's": row(
                case(MOVING, ORIGINAL, new(folder)),
                "waiting maybe-rescued",
                protection=Protection.FROM_ALL,
            )
            for folder in ("archive", "work")
        },
    }
)
def test_a_move_to_junk(row):
    check_round(row)


@table(
    {
        "it has arrived": row(
            case(RETURNING, LEFT_JUNK, new("inbox")),
            "waiting taken-back",
            marks="fresh:inbox",
            moved_at=None,
        ),
        "COPY has copied it": row(
            case(UNDOING, IN_JUNK, new("inbox")),
            "undone undone remove:junk",
            marks="moving:junk fresh:inbox",
        ),
        "only one of two twins has a copy, so neither is removed": row(
            case(UNDOING, IN_JUNK, there("junk", moving=True), new("inbox")),
            "undone undone",
            marks="fresh:inbox",
        ),
        "a crash came before the move": row(
            case(RETURNING, IN_JUNK), "returning taken-back return:junk", marks="moving:junk"
        ),
        "the server said OK, and no copy shows": row(
            case(RETURNING, IN_JUNK), "waiting taken-back", context=SERVER_SAID_OK
        ),
        "it has been purged": row(case(RETURNING, LEFT_JUNK), "waiting taken-back"),
        "it is put back in Junk before we have seen it arrive": row(
            case(RETURNING, LEFT_JUNK, new("junk", MARKED)), "junk dragged spam:user"
        ),
        "Junk is renamed meanwhile, which is no drag": row(
            case(RETURNING, new("junk")),
            "waiting taken-back",
            context=with_folders(junk_is_new=True),
        ),
    }
)
def test_a_move_back_to_the_inbox(row):
    check_round(row)


@table(
    {
        "the copy is in Junk": row(
            case(JUNKED, ORIGINAL, there("junk")), "junked score remove:inbox", marks="moving:inbox"
        ),
        "the original is flagged as deleted, but not expunged": row(
            case(JUNKED, there("inbox", DELETED, moving=True), there("junk")),
            "junked score remove:inbox",
            marks="moving:inbox",
        ),
        "the copy is gone, so the original is the only one": row(
            case(JUNKED, ORIGINAL, gone("junk")), "junked score"
        ),
        "the copy is flagged as deleted": row(
            case(JUNKED, ORIGINAL, there("junk", DELETED)), "junked score"
        ),
        "the copy is gone, and another that we did not make has come": row(
            case(JUNKED, ORIGINAL, gone("junk"), new("junk")), "junk dragged spam:user"
        ),
        "Junk could not be opened": row(
            case(JUNKED, ORIGINAL, unchecked("junk")), "junked score", marks="moving:inbox"
        ),
        "the copy is back in the inbox": row(
            case(WAITING, IN_JUNK, there("inbox")), "waiting score remove:junk", marks="moving:junk"
        ),
        "the copy has left the inbox again": row(
            case(WAITING, IN_JUNK, gone("inbox")), "waiting score"
        ),
    }
)
def test_a_crash_came_before_the_original_was_removed(row):
    check_round(row)


@table(
    {
        "it is untouched": (MOVING, set(), False),
        "it was read while we scored it": (MOVING, {READ}, True),
        "a sweep takes read mail": (SWEEPING, {READ}, False),
        "read mail may be brought back": (UNDOING, {READ}, False),
        "deleted mail never moves": (UNDOING, {DELETED}, True),
    }
)
def test_a_last_look_at_the_flags(row):
    known, flags, expected = row
    assert is_too_late(known, flags) == expected


OURS, LOWER, HIGHER = "imapspam-5555", "imapspam-1111", "imapspam-9999"


@table(
    {
        "nobody has claimed it": (MOVING, 0, {READ}, False, True),
        "we have just claimed it": (MOVING, 0, {OURS}, True, True),
        "a machine that was set up from our backup has": (MOVING, 0, {OURS}, False, False),
        "two have at once": (MOVING, 0, {OURS, HIGHER}, True, False),
        "two did, and it is our turn": (MOVING, 60, {OURS, HIGHER}, False, True),
        "two did, and it is the other's turn": (MOVING, HOUR, {OURS, LOWER}, False, False),
        "the other has given up": (MOVING, HOUR + 1, {LOWER}, False, True),
        "the user asked for it": (SWEEPING, 0, {LOWER}, False, True),
    }
)
def test_only_one_machine_copies_a_message(row):
    known, waited, flags, has_claimed, expected = row
    assert (
        may_copy(known._replace(changed_at=NOW - waited), flags, OURS, has_claimed, NOW) == expected
    )


@table(
    {
        "we junked it": (case(JUNKED, there("junk"), there("all", fresh=True)), "return:junk"),
        "it has been learned": (
            case(JUNKED, there("junk"), lesson=SETTLED_SPAM),
            "return:junk withdraw",
        ),
        "it was trained as good": (case(JUNKED, there("junk"), lesson=USERS_GOOD), "return:junk"),
        "it is about to be learned": (
            case(DELIVERED._replace(task=Task.DELIVERED_SPAM), there("junk")),
            "return:junk",
        ),
        "it has been purged": (case(JUNKED, gone("junk")), None),
        "it is on its way back already": (case(UNDOING, IN_JUNK), None),
    }
)
def test_undo(row):
    known, actions = row
    outcome = actions and f"returning undone {actions}"
    noted = {"protection": Protection.FROM_ALL, "changed_at": NOW}
    check(undoing(known, NOW), known, outcome, "moving:junk", **noted)


@table(
    {
        "it is unread": (case(WAITING, there("inbox")), True),
        "it was presumed good": (case(PRESUMED, there("inbox", READ), lesson=SETTLED_GOOD), True),
        "the user trained it as good": (case(WAITING, there("inbox"), lesson=USERS_GOOD), False),
        "the user answered it": (case(WAITING, there("inbox", ANSWERED)), False),
        "the user flagged it": (case(WAITING, there("inbox", FLAGGED)), False),
        "the user filed it": (case(WAITING, there("archive")), False),
        "it was rescued": (case(record("rescued"), there("inbox")), False),
        "it may have been rescued": (
            case(record("kept", protection=Protection.FROM_ALL), there("inbox")),
            False,
        ),
        "it was rescued from another machine": (case(WAITING, there("inbox", MARKED)), False),
    }
)
def test_what_may_be_swept(row):
    known, expected = row
    assert may_be_swept(known) == expected
    assert bool(sweeping(known, WAITING, NOW)) == expected


@table(
    {
        "unread spam": ((), SPAM, False, [], True),
        "good mail": ((), GOOD, False, [], False),
        "read mail that is narrowly spam": ([READ], SPAM, False, [], False),
        "read mail that is clearly spam": ([READ], SPAM, True, [], True),
        "read mail that is blocked": ([READ], GOOD, False, [SENDER], True),
    }
)
def test_what_a_sweep_offers(row):
    flags, analysis, is_clear, block, expected = row
    offered = offer(case(WAITING, there("inbox", *flags)), analysis, is_clear, Senders(block=block))
    scored = WAITING._replace(score=analysis.score.value, verdict=analysis.score.verdict)
    assert offered == (scored if expected else None)


def test_a_sweep_moves_only_the_copy_in_the_inbox():
    known = case(PRESUMED._replace(task=Task.SCREEN), there("archive"), there("inbox"))
    decision = sweeping(known, WAITING._replace(score=2, verdict="spam"), NOW)
    noted = {"mover": Mover.SWEEP, "score": 2, "verdict": "spam", "changed_at": NOW}
    noted |= {"presumed": False, "watched": False}
    check(decision, known, "moving swept move:inbox", "moving:inbox", **noted)
