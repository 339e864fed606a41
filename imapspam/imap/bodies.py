"""Fetches messages for reading, and leaves large attachments on the server where it can.

BODYSTRUCTURE gives the size of each part, but not where it starts. So we skip only the stretch
that must lie inside a part however the headers are spread, which is called a gap here, and fetch
the raw bytes around it. Those show whether the server's description agrees with our own reading.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from imapclient.exceptions import ProtocolError
from imapclient.response_parser import parse_response

from imapspam.imap.dialogue import Dialogue
from imapspam.imap.fetching import Fetched, Fetcher
from imapspam.imap.wire import (
    LITERAL,
    Response,
    Row,
    format_set,
    parse_rows,
    quoted,
    responses_of,
    uid_sets,
)
from imapspam.text.headers import Headers, split_message
from imapspam.text.limits import MAX_MESSAGE_BYTES, MAX_RAW_BYTES
from imapspam.text.mime import BOUNDARY_SEARCH_BYTES, is_read, leaves, thinned

LARGE_BYTES = 128 << 10  # up to this, a message comes sooner than a second round trip would
BODIES_AT_ONCE, BYTES_AT_ONCE = 125, 12 << 20
PRESUMED_SIZE = 256 << 10  # of a message whose size we were not told
MIN_GAP_BYTES = 16 << 10  # less is not worth another piece
MAX_GAPS = 20  # which keeps the command under Yahoo's 1,000 bytes
MARGIN_BYTES = 256  # of a part's own content, fetched at either end of its gap
SIZE_TOLERANCE = 2  # servers differ on whether the line break before a boundary counts

_BLANK_LINE = re.compile(rb"\n\r?\n")


class Gap(NamedTuple):
    start: int
    end: int
    part_size: int  # of the part that it lies in


class Plan(NamedTuple):
    size: int  # of the whole message
    gaps: list[Gap]

    @property
    def pieces(self) -> dict[int, int]:
        """The length to ask for, by offset. The last is generous, in case `size` is wrong."""
        starts = [0, *(gap.end for gap in self.gaps)]
        ends = [*(gap.start for gap in self.gaps), starts[-1] + MAX_RAW_BYTES]
        return {start: end - start for start, end in zip(starts, ends, strict=True)}

    @property
    def bytes_to_fetch(self) -> int:
        return self.size - sum(gap.end - gap.start for gap in self.gaps)


def fetch_bodies(
    dialogue: Dialogue, fetcher: Fetcher, sizes: Mapping[int, int]
) -> Iterator[Fetched]:
    """Whatever goes wrong with a partial fetch, the message is then simply fetched whole."""
    left = {uid: size or PRESUMED_SIZE for uid, size in sizes.items()}
    large = [uid for uid, size in left.items() if size > LARGE_BYTES]
    for plans in _planned_groups(dialogue, fetcher, large):
        rows = _fetch_around_gaps(dialogue, fetcher, plans)
        for uid in rows:
            del left[uid]
        yield Fetched(rows)
    for group in _groups(left):
        fetched = fetcher.fetch(group, f"(UID BODY.PEEK[]<0.{MAX_RAW_BYTES}>)")
        for row in fetched.rows.values():
            row.content = thinned(row.content or b"")
        yield fetched


def _planned_groups(
    dialogue: Dialogue, fetcher: Fetcher, uids: list[int]
) -> Iterator[dict[int, Plan]]:
    """Yields plans by UID, for as long as the server bears partial fetches."""

    def is_worth_trying() -> bool:
        return fetcher.honours_ranges is not False and not dialogue.is_worn_out

    if not is_worth_trying():
        return
    commands = [
        f"UID FETCH {format_set(group)} (UID RFC822.SIZE BODYSTRUCTURE)" for group in uid_sets(uids)
    ]
    planned = dict(filter(None, map(_plan_gaps, responses_of(dialogue.send(commands)))))
    plans = {uid: planned[uid] for uid in uids if uid in planned}
    if len(plans) > 1 and fetcher.honours_ranges is None:
        # A server that ignores ranges sends a whole message for every piece, so try just one.
        smallest = min(plans, key=lambda uid: plans[uid].size)
        yield {smallest: plans.pop(smallest)}
    for group in _groups({uid: plan.bytes_to_fetch for uid, plan in plans.items()}):
        if is_worth_trying():
            yield {uid: plans[uid] for uid in group}


def _fetch_around_gaps(
    dialogue: Dialogue, fetcher: Fetcher, plans: dict[int, Plan]
) -> dict[int, Row]:
    """Returns the messages that came in a form that we can trust."""
    commands = []
    for uid, plan in plans.items():
        pieces = (f"BODY.PEEK[]<{offset}.{length}>" for offset, length in plan.pieces.items())
        commands.append(f"UID FETCH {uid} (UID {' '.join(pieces)})")
    rows = {}
    for uid, row in parse_rows(responses_of(dialogue.send(commands))).items():
        if uid not in plans or row.content is None:
            continue
        plan = plans[uid]
        fetcher.honours_ranges = len(row.content) <= plan.gaps[0].start
        if len(row.content) == plan.size:
            rows[uid] = Row(uid, content=thinned(row.content))
        elif content := _assemble(plan, {0: row.content, **row.later_pieces}):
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


def _plan_gaps(response: Response) -> tuple[int, Plan] | None:
    """Returns the UID and plan from a row with BODYSTRUCTURE, unless nothing can be left out."""
    text = response.text
    for literal in response.literals:
        text = text.replace(LITERAL, quoted(literal.decode("latin-1")).encode("latin-1"), 1)
    try:
        [row] = parse_response([text[text.index(b"(") :]])
        items = dict(zip((key.upper() for key in row[::2]), row[1::2], strict=True))
        uid, size = int(items[b"UID"]), int(items[b"RFC822.SIZE"])
        parts = list(_parts(items[b"BODYSTRUCTURE"]))
    except (ProtocolError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        return None
    overhead = size - sum(part_size for part_size, _ in parts)  # headers and boundaries
    gaps, earliest_start = [], 0
    for part_size, is_wanted in parts:
        start = earliest_start + overhead + MARGIN_BYTES
        end = earliest_start + part_size - MARGIN_BYTES
        if not is_wanted and end - start >= MIN_GAP_BYTES:
            gaps.append(Gap(start, end, part_size))
        earliest_start += part_size
    largest = sorted(gaps, key=lambda gap: gap.part_size)[-MAX_GAPS:]
    return (uid, Plan(size, sorted(largest))) if gaps and overhead > 0 else None


def _assemble(plan: Plan, received: Mapping[int, bytes]) -> bytes | None:
    """Returns bytes that read as the whole message would, or None if we cannot be sure of that."""
    *lengths, _ = plan.pieces.values()
    pieces = [received.get(offset, b"") for offset in plan.pieces]
    is_complete = plan.gaps[-1].end + len(pieces[-1]) == plan.size
    if [len(piece) for piece in pieces[:-1]] != lengths or not is_complete:
        return None
    for gap, before, after in zip(plan.gaps, pieces, pieces[1:], strict=False):
        if not (_lies_in_one_part(gap, before, after) and _lines_keep_step(gap, before, after)):
            return None
    # If any part that we read had a gap in it, what fills the gaps would make a difference.
    one, other = (thinned((filler * BOUNDARY_SEARCH_BYTES).join(pieces)) for filler in (b"A", b"B"))
    if leaves(*split_message(one)) != leaves(*split_message(other)):
        return None
    if plan.size <= MAX_MESSAGE_BYTES:
        return one
    # Only part of a message this large is read, and which part may depend on its true length.
    whole = bytearray(pieces[0])
    for gap, piece in zip(plan.gaps, pieces[1:], strict=True):
        whole += b"A" * min(gap.end - gap.start, MAX_RAW_BYTES - len(whole)) + piece
    return thinned(bytes(whole))


def _lies_in_one_part(gap: Gap, before: bytes, after: bytes) -> bool:
    """Whether the part around a gap has just the size that the server gave for it.

    A boundary that the server knows of cannot then be hidden in the gap.
    """
    opening = max(before.rfind(b"\n--"), 0)  # 0 where the message is this one part
    headers_end = _BLANK_LINE.search(before, opening)
    if not headers_end:
        return False
    closing = len(after)
    if opening:
        boundary = b"\n" + before[opening + 1 :].partition(b"\n")[0].rstrip()
        closing = after.find(boundary)
    size = len(before) - headers_end.end() + gap.end - gap.start + closing
    return closing >= 0 and abs(size - gap.part_size) <= SIZE_TOLERANCE


def _lines_keep_step(gap: Gap, before: bytes, after: bytes) -> bool:
    """Whether lines of one length, as base64 has, would run right through the gap.

    A boundary that the server overlooked would nearly always put them out of step.
    """
    last_break = before.rfind(b"\n")
    line_length = last_break - before.rfind(b"\n", 0, last_break)
    distance = len(before) - last_break + gap.end - gap.start + after.find(b"\n")
    return distance % line_length == 0


def _parts(structure: Any) -> Iterator[tuple[int, bool]]:
    """Yields the size of each part, and whether we read it. The layout is RFC 3501's `body`."""
    if isinstance(structure[0], tuple):
        for child in structure:
            if not isinstance(child, tuple):  # the subtype, which follows the last child
                break
            yield from _parts(child)
        return
    kind, subtype, parameters, _id, _description, _encoding, size, *rest = structure
    content_type = (b"%b/%b" % (kind, subtype)).lower()
    if content_type == b"message/rfc822" and len(rest) > 1 and isinstance(rest[1], tuple):
        yield from _parts(rest[1])  # the enclosed message's, which follows its envelope
        return
    disposition = next((field[1] for field in rest if _is_disposition(field)), None)
    fields = [
        ("content-type", _field(content_type, parameters)),
        ("content-disposition", _field(b"attachment", disposition)),
    ]
    yield max(int(size), 0), is_read(Headers(fields))


def _is_disposition(field: Any) -> bool:
    return isinstance(field, tuple) and len(field) == 2 and isinstance(field[1], tuple)


def _field(value: bytes, parameters: tuple[bytes, ...] | None) -> str:
    """Writes a header's value again from the pieces that the server cut it into."""
    words = [word.decode("latin-1") for word in parameters or ()]
    pairs = (f"{key}={quoted(text)}" for key, text in zip(words[::2], words[1::2], strict=False))
    return "; ".join([value.decode("latin-1"), *pairs])
