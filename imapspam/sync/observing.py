"""Looks at the mailbox, and at no more of it than may have changed. Nothing is changed there."""

import sys
from collections.abc import Set

from imapspam.imap import commands
from imapspam.imap.folders import INBOX, Role
from imapspam.imap.mailbox import FolderView
from imapspam.store.records import IN_JUNK
from imapspam.sync import foreseeing
from imapspam.sync.cases import Observation
from imapspam.sync.decide import first_run
from imapspam.sync.folders import tolerating_refusal
from imapspam.sync.scanning import Scanner
from imapspam.sync.schedule import Scope

# The newest messages that one look reads: in a rebuilt inbox or in Junk, in another folder, and
# in another folder that is new to us.
RESCAN_LIMIT, ARRIVALS_LIMIT, UNFAMILIAR_FOLDER_LIMIT = 10_000, 5_000, 1_000
BUSY_FOLDERS = commands.FEW_FOLDERS  # of the user's own, which every pass looks at
ELSEWHERE = (Role.ARCHIVE, Role.OTHER, Role.ALL, Role.TRASH)


def observe(scanner: Scanner, scope: Scope) -> Observation:
    """Looks at Junk, the inbox and the busiest folders and, if that could matter, at all others."""
    ledger, folders = scanner.ledger, scanner.folders
    wanted = ledger.unfinished() | ledger.due(scope.settle_before)
    wanted -= scanner.unreadable.resting_messages()
    if not folders.roles:
        folders.refresh()
    if not (wanted or scope.is_thorough):
        foreseeing.quiet_look(scanner, _busy_folders(scanner))
    is_survey = bool(wanted or scope.is_thorough or _has_junk_changed(scanner))
    if is_survey:
        wanted |= _survey(scanner, scope, then_inbox=wanted)
    else:
        _read_changed(scanner, _busy_folders(scanner), trust_size=True)

    inboxes = _read_inboxes(scanner)
    if scope.settle_before or any(map(scanner.has_shrunk, inboxes)):
        wanted |= ledger.watched()
    if not (is_survey or wanted or scanner.changed()):
        return scanner.observation(set())
    junk_before = folders.having(Role.JUNK)
    folders.refresh()
    # Now, because opening a large inbox a second time can cost the server more than all the rest.
    scanner.recheck(c for c in ledger.copies(wanted | scanner.changed()) if c.folder == INBOX)

    if not is_survey and (folders.having(Role.JUNK) != junk_before or _hints_at_moves(scanner)):
        wanted |= _survey(scanner, scope)
    # Sent tells contacts and replies. All Mail's copy of what we may now move must not look like
    # a rescue later.
    if scanner.arrivals_in(Role.INBOX):
        _read_changed(scanner, folders.having(Role.SENT, Role.ALL))
    elif scanner.arrivals_in(Role.JUNK) - wanted:
        _read_changed(scanner, folders.having(Role.SENT))
    return observe_messages(scanner, wanted | scanner.changed())


def observe_messages(scanner: Scanner, identities: Set[str]) -> Observation:
    """Looks only at the known copies of some messages."""
    scanner.folders.refresh()
    scanner.recheck(scanner.ledger.copies(identities))
    return scanner.observation(identities)


def observe_first(scanner: Scanner, username: str) -> Observation:
    """Gathers the mail that the first run learns from."""
    folders, most = scanner.folders, first_run.LESSONS_OF_EACH_KIND
    folders.refresh()
    _read_changed(scanner, folders.having(Role.SENT))
    _read_inboxes(scanner, most)
    views = folders.mailbox.peek_all(folders.having(*ELSEWHERE))
    sizes = {folder: view.size for folder, view in views.items()}
    samples = first_run.sample_sizes(folders.roles, sizes, len(scanner.arrivals_in(Role.INBOX)))
    for folder, view in views.items():
        with tolerating_refusal():
            if folder in samples:
                scanner.read(folder, folders.open(folder), samples[folder], _fingerprint(view))
            else:
                scanner.skip_to_end(folder, view, _fingerprint(view))
    for junk in folders.having(Role.JUNK):
        with tolerating_refusal(unless=junk == folders.junk):
            view = folders.open(junk)
            scanner.read(junk, view, most, _junk_fingerprint(scanner, view))
    own = {username.lower(), *(value for kind, value in scanner.contacts if kind == "own")}
    return scanner.observation(first_run.choose_lessons(scanner.sightings.values(), own))


def _read_inboxes(scanner: Scanner, most: int = RESCAN_LIMIT) -> list[str]:
    """Reads the watched folders and then the inbox. `most` is for those that are new to us."""
    inboxes = scanner.folders.having(Role.INBOX)[::-1]
    for inbox in inboxes:
        with tolerating_refusal(unless=inbox == INBOX):
            view = scanner.folders.open(inbox)
            foreseeing.arrivals(scanner, inbox, view)
            scanner.read(inbox, view, sys.maxsize if scanner.is_continuous(inbox, view) else most)
    return inboxes


def _survey(scanner: Scanner, scope: Scope, then_inbox: Set[str] | None = None) -> set[str]:
    """Reads every folder that junk can go to, and Junk. Returns the junk that may be leaving.

    Where the inbox is to be read next, `then_inbox` has the messages that are wanted so far.
    """
    folders = scanner.folders
    folders.refresh()
    elsewhere = folders.having(*ELSEWHERE)
    foreseeing.survey(scanner, scope, elsewhere, then_inbox)
    _read_changed(scanner, elsewhere, trust_size=not scope.is_thorough)
    foreseeing.survey(scanner, scope, [], then_inbox)  # again, if some folder had to be opened
    # Junk comes last: mail that leaves it meanwhile is then found by the next pass.
    for junk in folders.having(Role.JUNK):
        with tolerating_refusal(unless=junk == folders.junk):
            view = folders.open(junk)
            fingerprint = _junk_fingerprint(scanner, view)
            is_unchanged = fingerprint and scanner.is_unchanged(junk, view, fingerprint)
            scanner.read(junk, view, RESCAN_LIMIT, fingerprint)
            if not is_unchanged or scope.settle_before:
                scanner.recheck(scanner.ledger.copies_in(junk))
    has_lost_mail = scanner.has_lost_from(Role.JUNK)
    has_uidnext = any(cursor.next_uid for cursor in scanner.cursors.values())
    if has_lost_mail and not (has_uidnext or scope.is_thorough):
        _read_changed(scanner, elsewhere)
    # All Mail also shows what is filed under a label such as "Spam 2026".
    if (has_lost_mail or scope.searching) and folders.having(Role.ALL):
        _read_changed(scanner, folders.having(Role.IGNORED))
    return scanner.ledger.half_dragged()


def _hints_at_moves(scanner: Scanner) -> bool:
    """Tells whether former junk has turned up, or the inbox has lost mail that we are watching."""
    known = scanner.ledger.records(scanner.arrivals_in(*Role)).values()
    return scanner.has_lost_from(Role.INBOX) or any(record.state in IN_JUNK for record in known)


def _busy_folders(scanner: Scanner) -> list[str]:
    """Returns the user's own folders that had mail last, since the next drag may start there."""
    own = scanner.folders.having(Role.ARCHIVE, Role.OTHER)
    known = [name for name in own if name in scanner.cursors]
    return sorted(known, key=lambda name: -scanner.cursors[name].latest)[:BUSY_FOLDERS]


def _read_changed(scanner: Scanner, folders: list[str], trust_size: bool = False) -> None:
    """Reads the arrivals in these folders.

    Without UIDNEXT, only opening a folder shows for sure that it is unchanged. `trust_size`
    takes an equal size as proof enough.
    """
    for folder, view in scanner.folders.mailbox.peek_all(folders).items():
        is_conclusive = view.next_uid or trust_size or not view.size
        if is_conclusive and scanner.is_unchanged(folder, view, _fingerprint(view)):
            continue
        wants_all = (
            scanner.is_continuous(folder, view) or scanner.folders.roles[folder] == Role.SENT
        )
        with tolerating_refusal():
            most = ARRIVALS_LIMIT if wants_all else UNFAMILIAR_FOLDER_LIMIT
            opened = scanner.folders.open(folder)
            foreseeing.arrivals(scanner, folder, opened)
            scanner.read(folder, opened, most, _fingerprint(view))


def _has_junk_changed(scanner: Scanner) -> bool:
    def is_unchanged(junk: str) -> bool:
        with tolerating_refusal():  # it may have been renamed or deleted
            view = scanner.junk_views[junk] = scanner.folders.open(junk)
            cursor = scanner.cursors.get(junk)
            if cursor and (cursor.size, cursor.next_uid) == (view.size, view.next_uid):
                fingerprint = _junk_fingerprint(scanner, view)
                return bool(fingerprint) and scanner.is_unchanged(junk, view, fingerprint)
        return False

    junks = scanner.folders.having(Role.JUNK)
    return not (junks and all(map(is_unchanged, junks)))


def _junk_fingerprint(scanner: Scanner, view: FolderView) -> str:
    """Describes Junk, which is open. The result is empty if the server allows no fingerprint."""
    mailbox = scanner.folders.mailbox
    if not view.size:
        return _fingerprint(view)
    # The ends, since mail slides into a limited view; the flags, since clients expunge late.
    ends = mailbox.uids_at(sorted({1, view.size}))
    deleted = mailbox.flagged_deleted() if view.size <= commands.SEARCHABLE_SIZE else []
    if deleted is None or len(deleted) >= view.size:
        return ""
    return f"{_fingerprint(view)} {ends} {len(deleted)} {sum(deleted)}"


def _fingerprint(view: FolderView) -> str:
    return f"{view.size} {view.next_uid}"
