"""Guesses what `observing` is about to ask the server, so that it is asked in one round trip.

Nothing is concluded from a guess. Where one is wrong, the step asks for itself, and the rest of
that forecast was asked in vain. So a forecast stops short of any question that is costly.
"""

from collections import Counter
from collections.abc import Iterator, Set
from importlib import import_module

from imapspam.imap import commands
from imapspam.imap.folders import INBOX, Role
from imapspam.imap.mailbox import FolderView
from imapspam.store.records import State
from imapspam.sync.moving import target_of
from imapspam.sync.scanning import Scanner
from imapspam.sync.schedule import Scope

# Too many to ask about on a guess: the messages of an inbox to open, and the flags in Junk.
LARGE_INBOX, LARGE_JUNK = 10_000, 2_000


def quiet_look(scanner: Scanner, busy_folders: list[str]) -> None:
    """Expects Junk, the busy folders and the inbox to be as we left them."""
    folders, views = scanner.folders, _expected_views(scanner, set())
    questions: list[str] = []
    for junk in folders.having(Role.JUNK):
        if junk not in views:
            return
        questions += _opening_junk(junk, views[junk])
        if not scanner.cursors[junk].fingerprint:  # then a survey always follows
            break
    else:
        questions += commands.statuses(busy_folders, folders.mailbox.capabilities)
        questions += _looking_at_the_inbox(scanner, views, set())
    folders.mailbox.ask_ahead(questions)


def survey(scanner: Scanner, scope: Scope, elsewhere: list[str], wanted: Set[str] | None) -> None:
    """Expects no news but our own moves. The inbox is left out if `wanted` is None."""
    folders, ledger = scanner.folders, scanner.ledger
    if set(elsewhere) & set(folders.having(Role.ALL)):  # it changes with every move
        return
    views = _expected_views(scanner, wanted or set())
    questions = commands.statuses(elsewhere, folders.mailbox.capabilities)
    for junk in folders.having(Role.JUNK):
        if junk not in views:
            break
        view, cursor = views[junk], scanner.cursors[junk]
        if _new_uids(scanner, junk, view):
            folders.mailbox.while_waiting(_load_the_learner)
        questions += [*_opening_junk(junk, view), *_reading(scanner, junk, view)]
        is_unchanged = (view.size, view.next_uid) == (cursor.size, cursor.next_uid)
        if scope.settle_before or not (is_unchanged and cursor.fingerprint):
            if cursor.size > LARGE_JUNK:
                break
            questions += commands.flags(copy.uid for copy in ledger.copies_in(junk))
    else:
        if wanted is not None:
            questions += _looking_at_the_inbox(scanner, views, wanted)
    folders.mailbox.ask_ahead(questions)


def arrivals(scanner: Scanner, folder: str, view: FolderView) -> None:
    """Expects new mail in the open folder to have the next UIDs."""
    if not (scanner.is_continuous(folder, view) and _new_uids(scanner, folder, view)):
        return
    folders, capabilities = scanner.folders, scanner.folders.mailbox.capabilities
    if folders.roles[folder] == Role.INBOX:
        folders.mailbox.while_waiting(_load_the_learner)
    questions = list(_reading(scanner, folder, view))
    if folder == INBOX and _can_foresee_headers(scanner, folder, view):
        questions += [] if folders.is_fresh else commands.listing(capabilities)
        questions += commands.statuses(folders.having(Role.SENT, Role.ALL), capabilities)
    folders.mailbox.ask_ahead(questions)


def _load_the_learner() -> None:
    """New mail will need it, and it takes longer to load than most servers take to answer."""
    import_module("imapspam.sync.learning")


def _expected_views(scanner: Scanner, wanted: Set[str]) -> dict[str, FolderView]:
    """Returns the folders as they will be if the moves among these messages have been made."""
    came, left = Counter[str](), Counter[str]()
    originals = [copy for copy in scanner.ledger.copies(wanted) if copy.moving]
    records = scanner.ledger.records(copy.identity for copy in originals)
    for copy in originals:
        if (record := records[copy.identity]).state in (State.MOVING, State.RETURNING):
            came[target_of(scanner.folders, record)] += 1
            left[copy.folder] += scanner.folders.mailbox.moves_atomically
    views = {
        name: FolderView(
            cursor.validity,
            max(cursor.size + came[name] - left[name], 0),
            cursor.next_uid + came[name] if cursor.next_uid else 0,
        )
        for name, cursor in scanner.cursors.items()
    }
    return views | scanner.junk_views


def _opening_junk(junk: str, view: FolderView) -> Iterator[str]:
    yield commands.opening(junk)
    if view.size:
        yield commands.uids_at(sorted({1, view.size}))
    if 0 < view.size <= commands.SEARCHABLE_SIZE:
        yield commands.SEARCH_DELETED


def _looking_at_the_inbox(
    scanner: Scanner, views: dict[str, FolderView], wanted: Set[str]
) -> Iterator[str]:
    for inbox in scanner.folders.having(Role.INBOX)[::-1]:
        if inbox not in views or views[inbox].size > LARGE_INBOX:
            return
        yield commands.opening(inbox)
        yield from _reading(scanner, inbox, views[inbox])
    if wanted and INBOX in views:
        has_shrunk = views[INBOX].size < scanner.cursors[INBOX].size
        copies = scanner.ledger.copies(wanted | scanner.ledger.watched() if has_shrunk else wanted)
        yield from commands.flags(copy.uid for copy in copies if copy.folder == INBOX)


def _reading(scanner: Scanner, folder: str, view: FolderView) -> Iterator[str]:
    if positions := commands.newest_positions(view, scanner.cursors[folder].last_uid):
        yield commands.uids_at(positions)
        if _can_foresee_headers(scanner, folder, view):
            yield commands.fetch(_new_uids(scanner, folder, view), commands.HEADERS)


def _can_foresee_headers(scanner: Scanner, folder: str, view: FolderView) -> bool:
    """Mail that may break the connection or kill the pass must be left to `Unreadable`."""
    is_safe = not (scanner.unreadable.suspects_all or scanner.unreadable.is_any_in(folder))
    return is_safe and 0 < len(_new_uids(scanner, folder, view)) <= commands.HEADERS_AT_ONCE


def _new_uids(scanner: Scanner, folder: str, view: FolderView) -> range:
    cursor = scanner.cursors[folder]
    first = max(cursor.next_uid, cursor.last_uid + 1)
    return range(first, view.next_uid or first + view.size - cursor.size)
