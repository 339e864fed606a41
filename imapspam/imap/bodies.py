"""Fetches messages for reading, and leaves large attachments on the server where it can."""

from collections.abc import Iterator, Mapping

from imapspam.imap.dialogue import Dialogue
from imapspam.imap.fetching import Fetched, Fetcher
from imapspam.imap.gaps import Plan, assemble, plan_gaps
from imapspam.imap.wire import Row, format_set, parse_rows, uid_sets
from imapspam.text.limits import MAX_RAW_BYTES
from imapspam.text.mime import thinned

LARGE_BYTES = 128 << 10  # up to this, a message comes sooner than a second round trip would
BODIES_AT_ONCE, BYTES_AT_ONCE = 125, 12 << 20
PRESUMED_SIZE = 256 << 10  # of a message whose size we were not told


def fetch_bodies(
    dialogue: Dialogue, fetcher: Fetcher, sizes: Mapping[int, int]
) -> Iterator[Fetched]:
    """Whatever goes wrong with a partial fetch, the message is then simply fetched whole."""
    left = {uid: size or PRESUMED_SIZE for uid, size in sizes.items()}
    large = [uid for uid, size in left.items() if size > LARGE_BYTES]
    for plans in _planned_groups(dialogue, large):
        rows = _fetch_around_gaps(dialogue, plans)
        for uid in rows:
            del left[uid]
        yield Fetched(rows)
    for group in _groups(left):
        fetched = fetcher.fetch(group, f"(UID BODY.PEEK[]<0.{MAX_RAW_BYTES}>)")
        for row in fetched.rows.values():
            row.content = thinned(row.content or b"")
        yield fetched


def _planned_groups(dialogue: Dialogue, uids: list[int]) -> Iterator[dict[int, Plan]]:
    """Yields plans by UID, for as long as the server bears partial fetches."""

    def is_worth_trying() -> bool:
        return dialogue.connection.honours_ranges is not False and not dialogue.is_worn_out

    if not is_worth_trying():
        return
    commands = [
        f"UID FETCH {format_set(group)} (UID RFC822.SIZE BODYSTRUCTURE)" for group in uid_sets(uids)
    ]
    planned = dict(filter(None, map(plan_gaps, dialogue.attempt_all(commands))))
    plans = {uid: planned[uid] for uid in uids if uid in planned}
    if len(plans) > 1 and dialogue.connection.honours_ranges is None:
        # A server that ignores ranges sends a whole message for every piece, so try just one.
        smallest = min(plans, key=lambda uid: plans[uid].size)
        yield {smallest: plans.pop(smallest)}
    for group in _groups({uid: plan.bytes_to_fetch for uid, plan in plans.items()}):
        if is_worth_trying():
            yield {uid: plans[uid] for uid in group}


def _fetch_around_gaps(dialogue: Dialogue, plans: dict[int, Plan]) -> dict[int, Row]:
    """Returns the messages that came in a form that we can trust."""
    commands = []
    for uid, plan in plans.items():
        pieces = (f"BODY.PEEK[]<{offset}.{length}>" for offset, length in plan.pieces.items())
        commands.append(f"UID FETCH {uid} (UID {' '.join(pieces)})")
    rows = {}
    for uid, row in parse_rows(dialogue.attempt_all(commands)).items():
        if uid not in plans or row.content is None:
            continue
        plan = plans[uid]
        dialogue.connection.honours_ranges = len(row.content) <= plan.gaps[0].start
        if len(row.content) == plan.size:
            rows[uid] = Row(uid, content=thinned(row.content))
        elif content := assemble(plan, {0: row.content, **row.later_pieces}):
            rows[uid] = Row(uid, content=content)
    return rows


def _groups(sizes: Mapping[int, int]) -> Iterator[list[int]]:
    """Yields groups of UIDs that are small enough for one command, and to hold in memory."""
    for group in uid_sets(sizes, BODIES_AT_ONCE):
        start, total = 0, 0
        for end, uid in enumerate(group, 1):
            total += sizes[uid]
            if total >= BYTES_AT_ONCE or end == len(group):
                yield group[start:end]
                start, total = end, 0
