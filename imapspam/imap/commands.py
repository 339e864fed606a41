"""The wording of commands. It stands here once, because a reply that was asked for ahead is found
again by the exact words of its question.
"""

from collections.abc import Collection, Iterable, Sequence

from imapspam.imap.descriptions import FolderView
from imapspam.imap.wire import MAX_SET_SIZE, format_set, quoted, uid_sets
from imapspam.text.limits import MAX_HEADER_BYTES

HEADERS_AT_ONCE = 500
PRESUMED_ARRIVALS = 20  # in a folder whose server gives no UIDNEXT
SEARCHABLE_SIZE = 50_000  # a longer answer could pass the limit on a line of response
# LIST-STATUS makes the server count every folder, which is a waste when we want only a few.
FEW_FOLDERS = 20

FLAGS = "(UID FLAGS)"
# The whole header: Yahoo rewrites the fields that are asked for by name.
HEADERS = f"(UID FLAGS INTERNALDATE RFC822.SIZE BODY.PEEK[HEADER]<0.{MAX_HEADER_BYTES}>)"
SEARCH_DELETED = "UID SEARCH DELETED"
_STATUS_ITEMS = "(MESSAGES UIDNEXT UIDVALIDITY)"
ALL_STATUSES = f'LIST "" "*" RETURN (STATUS {_STATUS_ITEMS})'


def listing(capabilities: Collection[str]) -> list[str]:
    return ['LIST "" "*"', "NAMESPACE"] if "NAMESPACE" in capabilities else ['LIST "" "*"']


def status(folder: str) -> str:
    return f"STATUS {quoted(folder)} {_STATUS_ITEMS}"


def statuses(folders: Collection[str], capabilities: Collection[str]) -> list[str]:
    if "LIST-STATUS" in capabilities and len(folders) > FEW_FOLDERS:
        return [ALL_STATUSES]
    return list(map(status, folders))


def opening(folder: str, writable: bool = False) -> str:
    return f"{'SELECT' if writable else 'EXAMINE'} {quoted(folder)}"


def newest_positions(view: FolderView, last_uid: int) -> range:
    """Returns the places at a folder's end where we first look for UIDs above the last one."""
    count = view.next_uid - 1 - last_uid if view.next_uid else PRESUMED_ARRIVALS
    return range(max(view.size - min(count, MAX_SET_SIZE), 0) + 1, view.size + 1)


def uids_at(positions: Sequence[int]) -> str:
    return f"FETCH {format_set(positions)} (UID)"


def fetch(uids: Sequence[int], items: str) -> str:
    return f"UID FETCH {format_set(uids)} {items}"


def flags(uids: Iterable[int]) -> list[str]:
    return [fetch(group, FLAGS) for group in uid_sets(uids)]


def add_flag(uids: Sequence[int], flag: str) -> str:
    return f"UID STORE {format_set(uids)} +FLAGS.SILENT ({flag})"
