"""Counts the mail that came and went between two looks, by the gaps in a folder's UIDs."""

from collections.abc import Collection, Iterator, Sequence

from imapspam.store.records import Cursor
from imapspam.sync.cases import Sighting

YOUNG_FOLDER_UIDS = 1000  # every folder starts at 1, so such UIDs coincide by chance


def issued(before: Cursor, after: Cursor) -> range:
    """Returns the UIDs that a folder gave out between two looks."""
    return range(_first_unissued(before), _first_unissued(after))


def visitors(uids: range, listed: Collection[int]) -> int:
    return len(uids) - sum(uid in uids for uid in listed)


def share_a_counter(inbox: range, junk: range) -> bool:
    """Some servers number all folders from one counter, so that every delivery leaves a gap."""
    return max(inbox.start, junk.start, YOUNG_FOLDER_UIDS) < min(inbox.stop, junk.stop)


def out_of_order(arrivals: Sequence[Sighting], before: Cursor) -> Iterator[Sighting]:
    """Yields the arrivals that are dated earlier than mail ahead of them, marked as such."""
    latest = before.latest
    for sighting in arrivals:
        if sighting.date < latest:
            yield sighting._replace(is_out_of_order=True)
        latest = max(latest, sighting.date)


def _first_unissued(cursor: Cursor) -> int:
    return max(cursor.next_uid, cursor.last_uid + 1)
