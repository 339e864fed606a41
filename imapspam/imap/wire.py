"""UID sets out, FETCH rows in.

imapclient's fetch() lets an unsolicited row overwrite a requested one, drops a whole batch when
one message fails, and parses a character at a time. We ask for only a few plain items, read here.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

# Yahoo's limits, the tightest known: 1,000 bytes a line and 1,000 messages a command.
MAX_SET_BYTES, MAX_SET_SIZE = 700, 1000

_ROW_START = re.compile(rb"\d+ \(")
_ITEM = re.compile(
    rb'(?i)FLAGS \((?P<flags>[^)]*)\)|UID (?P<uid>\d+)|INTERNALDATE "(?P<date>[^"]*)"'
    rb'|RFC822\.SIZE (?P<size>\d+)|BODY\[[^\]]*\](?:<\d+>)? "(?P<quoted>(?:[^"\\]|\\.)*)"'
)

Response = bytes | tuple[bytes, bytes] | None


@dataclass(slots=True)
class Row:
    uid: int = 0
    flags: frozenset[str] | None = None  # lower case
    date: float | None = None
    size: int = 0
    content: bytes | None = None


def uid_sets(uids: Iterable[int], most: int = MAX_SET_SIZE) -> Iterator[list[int]]:
    """Sorted groups that each fit one command."""
    group: list[int] = []
    length = 0
    for uid in sorted(set(uids)):
        if len(group) >= most or length > MAX_SET_BYTES:
            yield group
            group, length = [], 0
        if group[-2:] != [uid - 2, uid - 1]:
            length += len(str(uid)) + 1
        group.append(uid)
    if group:
        yield group


def format_set(uids: Sequence[int]) -> str:
    """Sorted UIDs as `1:3,7`. Ranges always ascend, which QQ insists on."""
    ranges: list[list[int]] = []
    for uid in uids:
        if ranges and ranges[-1][1] == uid - 1:
            ranges[-1][1] = uid
        else:
            ranges.append([uid, uid])
    return ",".join(str(low) if low == high else f"{low}:{high}" for low, high in ranges)


def parse_rows(responses: Iterable[Response]) -> dict[int, Row]:
    """Rows by UID. Those without one are unsolicited, and are dropped."""
    pieces: list[tuple[bytes, bytes | None]] = []
    for response in filter(None, responses):
        text, literal = response if isinstance(response, tuple) else (response, None)
        if _ROW_START.match(text) or not pieces:
            pieces.append((text, literal))
        else:  # the rest of a row, after its literal
            pieces[-1] = (pieces[-1][0] + text, pieces[-1][1])
    rows: dict[int, Row] = {}
    for text, literal in pieces:
        items = {item.lastgroup: item[item.lastgroup or 0] for item in _ITEM.finditer(text)}
        if "uid" not in items:
            continue
        row = rows.setdefault(int(items["uid"]), Row(int(items["uid"])))
        if "flags" in items:
            row.flags = frozenset(items["flags"].decode("latin-1").lower().split())
        if "date" in items:
            row.date = _timestamp(items["date"])
        if "size" in items:
            row.size = int(items["size"])
        if "quoted" in items:
            row.content = re.sub(rb"\\(.)", rb"\1", items["quoted"])
        if literal is not None:
            row.content = literal
    return rows


def _timestamp(text: bytes) -> float | None:
    parsed = parsedate_tz(text.decode("latin-1"))
    try:
        return mktime_tz(parsed) if parsed else None
    except (ValueError, OverflowError):
        return None
