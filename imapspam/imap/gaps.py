"""Chooses the stretches of a message to leave on the server, and checks the choice afterwards.

BODYSTRUCTURE gives the size of each part, but not where it starts. So we leave out only the
stretch that must lie inside a part however the headers are spread, and fetch the raw bytes around
it. Those show whether the server's description and our own reading of the message agree.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from imapclient.exceptions import ProtocolError
from imapclient.response_parser import parse_response

from imapspam.imap.wire import LITERAL, Response, quoted
from imapspam.text.headers import Headers, split_message
from imapspam.text.limits import MAX_MESSAGE_BYTES, MAX_RAW_BYTES
from imapspam.text.mime import BOUNDARY_SEARCH_BYTES, is_read, leaves, thinned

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


def plan_gaps(response: Response) -> tuple[int, Plan] | None:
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


def assemble(plan: Plan, received: Mapping[int, bytes]) -> bytes | None:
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
