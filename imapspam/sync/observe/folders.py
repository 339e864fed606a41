"""Looking at Junk and at the other folders, at the least cost if they have not changed."""

from collections.abc import Iterable

from imapspam.imap.folders import Role
from imapspam.imap.mailbox import FolderView
from imapspam.sync.cases import Shelf
from imapspam.sync.observe.reader import Reader, tolerating_refusal

# The newest messages read in one look at a folder other than the inbox and Junk.
ARRIVALS_LIMIT, UNFAMILIAR_FOLDER_LIMIT = 5_000, 1_000
SEARCHABLE_SIZE = 50_000  # a longer answer could pass the limit on a line of response
BUSY_FOLDERS = 20  # of the user's own, which every pass looks at
ELSEWHERE = (Role.ARCHIVE, Role.OTHER, Role.ALL, Role.TRASH)


def fingerprint_of(view: FolderView) -> str:
    return f"{view.size} {view.next_uid}"


def read_changed(reader: Reader, folders: list[str], trust_size: bool = False) -> None:
    """Reads the arrivals in these folders.

    Without UIDNEXT, only opening a folder shows for sure that it is unchanged. `trust_size`
    takes an equal size as proof enough.
    """
    views = reader.desk.mailbox.peek_all(folders) if folders else {}
    for folder in filter(views.__contains__, folders):
        view, fingerprint = views[folder], fingerprint_of(views[folder])
        is_conclusive = view.next_uid or trust_size or not view.size
        if is_conclusive and reader.is_unchanged(folder, view, fingerprint):
            continue
        is_familiar = reader.is_continuous(folder, view)
        wants_all = is_familiar or reader.listing.roles[folder] == Role.SENT
        with tolerating_refusal():
            most = ARRIVALS_LIMIT if wants_all else UNFAMILIAR_FOLDER_LIMIT
            reader.read(folder, reader.desk.open(folder), most, fingerprint)


def open_junk(reader: Reader, junk: str) -> tuple[FolderView, str]:
    """Returns Junk's view and its fingerprint, which is empty if the server allows none."""
    view, mailbox = reader.desk.open(junk), reader.desk.mailbox
    if not view.size:
        return view, fingerprint_of(view)
    # The ends, since mail slides into a limited view; the flags, since clients expunge late.
    ends = mailbox.uids_at(sorted({1, view.size}))
    deleted = mailbox.flagged_deleted() if view.size <= SEARCHABLE_SIZE else []
    if deleted is None or len(deleted) >= view.size:
        return view, ""
    return view, f"{fingerprint_of(view)} {ends} {len(deleted)} {sum(deleted)}"


def busy_folders(reader: Reader) -> list[str]:
    """Returns the user's own folders that had mail last, since the next drag may start there."""
    known = [
        name for name in reader.listing.folders(Role.ARCHIVE, Role.OTHER) if name in reader.cursors
    ]
    return sorted(known, key=lambda name: -reader.cursors[name].latest)[:BUSY_FOLDERS]


def junk_has_changed(reader: Reader) -> bool:
    junks = reader.listing.folders(Role.JUNK)
    return not junks or not all(_is_unchanged(reader, junk) for junk in junks)


def _is_unchanged(reader: Reader, junk: str) -> bool:
    with tolerating_refusal():  # it may have been renamed or deleted
        view, fingerprint = open_junk(reader, junk)
        return bool(fingerprint) and reader.is_unchanged(junk, view, fingerprint)
    return False


def shelves(reader: Reader, folders: Iterable[str]) -> dict[str, Shelf]:
    """Describes those of these folders that are the user's own."""
    trashes = reader.listing.folders(Role.TRASH)
    cursors = [reader.cursors[name] for name in trashes if name in reader.cursors]
    trash_is_used = any(cursor.size or cursor.last_uid for cursor in cursors)
    return {
        folder: Shelf(bool(trashes), trash_is_used, *reader.desk.ledger.contents(folder))
        for folder in set(folders)
        if reader.listing.roles.get(folder) == Role.OTHER
    }
