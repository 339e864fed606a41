"""Whether mail that left Junk was rescued, or only filed or deleted.

Missing a rescue costs one lesson, and inventing them empties the model.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from imapspam.imap.folders import Role
from imapspam.store.records import (
    IN_JUNK,
    Protection,
    Reason,
    Record,
    State,
    Task,
)
from imapspam.sync.cases import (
    KEEPING_ROLES,
    Case,
    Context,
    Decision,
    FolderFacts,
    Sighting,
)

MOST_RESCUES_AT_ONCE = 5  # to anywhere but the inbox; more is housekeeping
# So many messages are no accident. It takes them to show that a folder holds good mail, that a
# folder collects spam after all, or that a small Junk is being cleared out.
SEVERAL = 3


def rescued(case: Case, record: Record, context: Context) -> Decision:
    record = record._replace(
        state=State.RESCUED,
        reason=Reason.RESCUED,
        protection=Protection.FROM_ALL,
        changed_at=context.now,
        task=Task.RESCUED_HAM,
        presumed=False,
        watched=False,
    )
    return Decision(record, case.copies_at_rest())


def taken_out(case: Case) -> list[Sighting]:
    """Returns the copies that have appeared outside Junk since the message went there."""
    outside = [seen for seen in case.live_in(*KEEPING_ROLES) if seen.copy.fresh or seen.arrived]
    # All Mail repeats a second Junk folder, and the one for unsure mail.
    return [seen for seen in outside if not (seen.role == Role.ALL and case.may_be_in(Role.JUNK))]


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


def rescue_folders(cases: Iterable[Case], folders: FolderFacts) -> set[str]:
    """Returns the folders in which mail that has just left Junk counts as rescued."""
    filed = [
        copies
        for case in cases
        if _has_left_junk(case)
        and (copies := taken_out(case))
        and not any(_is_home(case, sighting) for sighting in copies)
    ]
    # The user is clearing Junk out.
    if len(filed) > MOST_RESCUES_AT_ONCE or len(filed) >= max(SEVERAL, folders.junk_size / 2):
        return set()
    arrivals = Counter(sighting.copy.folder for copies in filed for sighting in copies)
    with_unread = {s.copy.folder for copies in filed for s in copies if not s.is_touched}

    def takes_rescues(folder: str) -> bool:
        own = folders.own_folders[folder]
        # While the known Trash is unused the client may delete into this one, but spam goes unread.
        is_no_trash = folders.trash_is_used or (folders.has_trash and folder not in with_unread)
        return is_no_trash and own.from_junk + arrivals[folder] <= SEVERAL <= own.good_lessons

    return {name for name in arrivals if name not in folders.own_folders or takes_rescues(name)}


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
