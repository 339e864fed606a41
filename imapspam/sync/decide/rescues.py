"""Whether mail that left Junk was rescued, or only filed or deleted.

Missing a rescue costs one lesson, and inventing them empties the model.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from imapspam.imap.folders import Role
from imapspam.store.records import IN_JUNK, Protection, Reason, Record, State, Task
from imapspam.sync.cases import KEEPING_ROLES, Case, Shelf, Sighting, Signs
from imapspam.sync.decide.context import Context
from imapspam.sync.decide.records import copies_at_rest
from imapspam.sync.decisions import Decision

MOST_RESCUES_AT_ONCE = 5  # to anywhere but the inbox; more is housekeeping
ALWAYS_FEW = 2  # above this, it is also housekeeping if it is half of Junk
FEWEST_GOOD_LESSONS = 3  # in a folder that holds good mail
# These bound the harm if a folder is a second Trash after all.
GOOD_LESSONS_PER_RESCUE, MOST_RESCUES_TO_A_FOLDER = 5, 3


def rescued(case: Case, record: Record, context: Context) -> Decision:
    record = record._replace(
        state=State.RESCUED,
        reason=Reason.RESCUED,
        protection=Protection.FROM_ALL,
        changed_at=context.now,
        task=Task.RESCUED_HAM,
        cleared=False,
        presumed=False,
        watched=False,
    )
    return Decision(record, copies_at_rest(case))


def taken_out(case: Case) -> list[Sighting]:
    """Returns the copies that have appeared outside Junk since the message went there."""
    return [seen for seen in case.live_in(*KEEPING_ROLES) if seen.copy.fresh or seen.arrived]


def is_rescue(case: Case, copies: Sequence[Sighting], context: Context) -> bool:
    """Tells whether these copies outside Junk show that the user wants the message."""
    # The client has copied it out, and has yet to delete it from Junk.
    if case.may_be_in(Role.JUNK):
        return False
    # Back in the inbox, or where it was dragged from. Some servers also put a copy in Trash.
    if any(_is_home(case, sighting) for sighting in copies):
        return True
    # All Mail repeats the user's own folders, and on some servers Trash.
    if case.may_be_in(Role.TRASH, Role.IGNORED):
        copies = [sighting for sighting in copies if sighting.role == Role.ARCHIVE]
    elif any(sighting.role == Role.OTHER for sighting in copies):
        copies = [sighting for sighting in copies if sighting.role != Role.ALL]
    return any(sighting.copy.folder in context.rescue_folders for sighting in copies)


def rescue_folders(cases: Iterable[Case], signs: Signs) -> set[str]:
    """Returns the folders in which mail that has just left Junk counts as rescued."""
    filed = [
        copies
        for case in cases
        if _has_left_junk(case)
        and (copies := taken_out(case))
        and not any(_is_home(case, sighting) for sighting in copies)
    ]
    is_much = len(filed) > ALWAYS_FEW and 2 * len(filed) >= signs.junk_size
    is_renamed = signs.junk_is_new and len(filed) > 1
    # The user is clearing Junk out.
    if is_much or is_renamed or len(filed) > MOST_RESCUES_AT_ONCE:
        return set()
    arrivals = Counter(sighting.copy.folder for copies in filed for sighting in copies)
    with_unread = {s.copy.folder for copies in filed for s in copies if not s.is_touched}
    return {
        folder
        for folder, count in arrivals.items()
        if folder not in signs.shelves
        or _takes_rescues(signs.shelves[folder], count, folder not in with_unread)
    }


def _takes_rescues(shelf: Shelf, arrivals: int, are_read: bool) -> bool:
    # While the known Trash is unused the client may be deleting here, but spam is deleted unread.
    is_no_trash = shelf.is_surely_kept or (shelf.is_likely_kept and are_read)
    most = min(1 + shelf.good_lessons // GOOD_LESSONS_PER_RESCUE, MOST_RESCUES_TO_A_FOLDER)
    return (
        is_no_trash
        and shelf.good_lessons >= FEWEST_GOOD_LESSONS
        and shelf.from_junk + arrivals <= most
    )


def _is_home(case: Case, sighting: Sighting) -> bool:
    came_from = case.record.home if case.record else ""
    return sighting.role == Role.INBOX or sighting.copy.folder == came_from


def _has_left_junk(case: Case) -> bool:
    if case.record and case.record.state == State.RESCUED:  # Junk may still show a deleted copy
        return False
    was_there = case.at(Role.JUNK) or (
        case.record and case.record.state in (*IN_JUNK, State.MOVING)
    )
    return bool(was_there) and not case.may_be_in(Role.JUNK)
