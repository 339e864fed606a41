"""What the ledger remembers. Each class is a table row, and its string values are stored."""

from enum import StrEnum
from typing import NamedTuple

from imapspam.scoring.verdict import Label, Verdict

DAY = 86400  # times are seconds since 1970


class State(StrEnum):
    WAITING = "waiting"  # arrived in the inbox, and has not settled
    KEPT = "kept"  # left alone for good
    MOVING = "moving"  # we are moving it to Junk
    JUNKED = "junked"  # we moved it, and it has not settled
    JUNK = "junk"  # is or was in Junk
    RESCUED = "rescued"
    RETURNING = "returning"  # `undo` is moving it back
    UNDONE = "undone"


IN_JUNK = (State.JUNKED, State.JUNK)


class Reason(StrEnum):
    SCORE = "score"
    ALLOWED = "allowed"
    BLOCKED = "blocked"
    CONTACT = "contact"
    REPLY = "reply"
    NOT_READY = "not-ready"
    TOUCHED = "already-read"
    MAYBE_RESCUED = "maybe-rescued"
    OLD = "old"
    FIRST_RUN = "first-run"
    SUSPECT = "suspect"
    DRAGGED = "dragged"
    DELIVERED = "delivered-to-junk"
    TRUSTED = "trusted-in-junk"
    RESCUED = "rescued"
    SWEPT = "swept"
    UNDONE = "undone"
    UNCONFIRMED = "unconfirmed"


class Task(StrEnum):
    """Work that needs the message's content. It stays on the record until that can be had."""

    JUDGE = "judge"
    SCREEN = "screen"  # learn as good, unless the rest of the first run calls it spam
    SETTLE_HAM = "settle-ham"  # learn as good, unless it now scores as spam
    SETTLE_SPAM = "settle-spam"
    DELIVERED_SPAM = "delivered-spam"
    DRAGGED_SPAM = "dragged-spam"
    RESCUED_HAM = "rescued-ham"


class Origin(StrEnum):
    USER = "user"  # a drag, or `train`
    DELIVERY = "delivery"  # turned up in Junk, perhaps by the provider's doing
    SETTLED = "settled"


class Lesson(NamedTuple):
    identity: str
    label: Label
    source: Origin


class Record(NamedTuple):
    identity: str
    state: State
    reason: Reason
    sender: str
    subject: str
    forged: bool
    is_reply: bool  # to a message in Sent
    received_at: float
    seen_at: float
    changed_at: float
    task: Task | None = None
    score: float | None = None
    verdict: Verdict | None = None
    moved_at: float | None = None  # by us; the same for all that one pass moved
    missed_at: float | None = None  # dragged to Junk after we had left it


class Copy(NamedTuple):
    folder: str
    uid: int
    identity: str
    fresh: bool = False  # appeared after the message went to Junk, so it may be a rescue
    moving: bool = False  # the original of a move of ours


class Cursor(NamedTuple):
    """How far a folder has been read."""

    name: str
    role: str
    validity: int
    last_uid: int = 0
    fingerprint: str = ""
    latest: float = 0  # the latest INTERNALDATE so far
    horizon: float = 0  # mail up to this date may be there without our having seen it
