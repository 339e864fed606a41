"""What gaps in a folder's UIDs say about mail that came and went between two looks."""

from collections.abc import Iterator, Sequence

from imapspam.store.records import Cursor
from imapspam.sync.cases import Sighting

# Without UIDNEXT, Junk cannot confirm a gap in the inbox. A wider one is then put down to a
# server that does not count its UIDs one by one.
WIDEST_UNCONFIRMED_GAP = 20
YOUNG_FOLDER_UIDS = 1000  # every folder starts at 1, so such UIDs coincide by chance


def issued(before: Cursor, after: Cursor) -> range:
    """Returns the UIDs that a folder gave out between two looks."""
    return range(_first_unissued(before), _first_unissued(after))


def visitors(uids: range, arrivals: Sequence[Sighting]) -> int:
    return len(uids) - sum(sighting.copy.uid in uids for sighting in arrivals)


def share_a_counter(inbox: range, junk: range) -> bool:
    """Some servers number all folders from one counter, so that every delivery leaves a gap."""
    return bool(junk) and junk[-1] in inbox and junk[-1] > YOUNG_FOLDER_UIDS


def back_from_junk(
    arrivals: Sequence[Sighting], before: Cursor, junk_visitors: int | None
) -> Iterator[Sighting]:
    """Yields the inbox arrivals that may be Junk's visitors, which is None if it cannot be told.

    A rescued message keeps its date, so it is dated no later than the mail ahead of it. If no
    mail came meanwhile, it follows the gap that it left in the inbox.
    """
    latest, expected_uid = before.latest, _first_unissued(before)
    has_gap, unexplained = False, 0
    for sighting in arrivals:
        gap = max(sighting.copy.uid - expected_uid, 0)
        if junk_visitors is not None:
            gap = min(gap, junk_visitors)
        elif gap > WIDEST_UNCONFIRMED_GAP:
            gap = 0
        has_gap, unexplained = has_gap or gap > 0, unexplained + gap
        is_out_of_order = sighting.date < latest and bool(junk_visitors)
        if is_out_of_order or unexplained or (has_gap and sighting.date <= latest):
            yield sighting._replace(is_back=True)
        unexplained = max(unexplained - 1, 0)
        latest, expected_uid = max(latest, sighting.date), max(expected_uid, sighting.copy.uid + 1)


def _first_unissued(cursor: Cursor) -> int:
    return max(cursor.next_uid, cursor.last_uid + 1)
