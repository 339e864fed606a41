"""What the ledger remembers. Each class is a table row, and its string values are stored."""

from enum import StrEnum
from typing import Literal, NamedTuple

from imapspam.scoring.verdict import Label, Verdict
from imapspam.text.provenance import Envelope

DAY = 86400  # times are seconds since 1970


class State(StrEnum):
    WAITING = "waiting"  # arrived in the inbox, and has not settled
    FILED = "filed"  # arrived in another folder, and has not settled
    KEPT = "kept"  # has settled outside Junk
    MOVING = "moving"  # we are moving it to Junk
    JUNKED = "junked"  # we moved it, and it has not settled
    JUNK = "junk"  # is or was in Junk
    RESCUED = "rescued"
    RETURNING = "returning"  # we are moving it back to the inbox
    UNDONE = "undone"


IN_JUNK = (State.JUNKED, State.JUNK)
Scope = Literal["mailing", "writer", "list"]  # what a drag or a rescue covers


class Reason(StrEnum):
    """Why a message is where it is. This is for the user to read, and controls nothing."""

    SCORE = "score"
    UNSURE = "unsure"
    ALLOWED = "allowed"
    BLOCKED = "blocked"
    CONTACT = "contact"
    REPLY = "reply"
    SENDER_DRAGGED = "sender-dragged"
    SENDER_RESCUED = "sender-rescued"
    NEAR_COPY = "near-copy"
    NOT_READY = "not-ready"
    TOUCHED = "already-read"
    MAYBE_RESCUED = "maybe-rescued"
    OLD = "old"
    FILED = "filed"
    UNREADABLE = "unreadable"
    FIRST_RUN = "first-run"
    SUSPECT = "suspect"
    DELETED_UNREAD = "deleted-unread"
    DRAGGED = "dragged"
    DELIVERED = "delivered-to-junk"
    TRUSTED = "trusted-in-junk"
    LOOKS_GOOD = "looks-good"
    BROUGHT_BACK = "brought-back"
    OTHER_MACHINE = "other-machine"
    RESCUED = "rescued"
    TAKEN_BACK = "taken-back"
    SWEPT = "swept"
    UNDONE = "undone"
    UNCONFIRMED = "unconfirmed"


class Protection(StrEnum):
    """What may not move a message to Junk."""

    NONE = "none"
    FROM_PASSES = "passes"  # but the user may still sweep it
    FROM_ALL = "all"


class Mover(StrEnum):
    """Who put a message in Junk."""

    FILTER = "filter"
    UNSURE = "unsure"  # the filter or anyone else, into the folder for unsure mail
    SWEEP = "sweep"
    USER = "user"
    CLIENT = "client"  # the user, or perhaps their mail client's own filter
    PROVIDER = "provider"
    UNKNOWN = "unknown"


class Task(StrEnum):
    """Work that needs the message's content. It stays on the record until that can be had."""

    JUDGE = "judge"
    RECONSIDER = "reconsider"  # bring it back from Junk if its verdict has changed
    SCREEN = "screen"  # presume it good, unless the other mail calls it spam
    SETTLE_HAM = "settle-ham"
    SETTLE_SPAM = "settle-spam"
    FIRST_SPAM = "first-spam"  # was in Junk before the first run
    DELIVERED_SPAM = "delivered-spam"
    DRAGGED_SPAM = "dragged-spam"
    RESCUED_HAM = "rescued-ham"


class Origin(StrEnum):
    USER = "user"  # a drag, or `train`
    SLIP = "slip"  # dragged to Junk in a heap of mail from people whose mail the user keeps
    DELIVERY = "delivery"  # turned up in Junk, perhaps by the provider's doing
    SETTLED = "settled"


class Lesson(NamedTuple):
    identity: str
    label: Label
    source: Origin


class Record(NamedTuple):
    identity: str
    envelope: Envelope
    state: State
    reason: Reason
    received_at: float  # by the server's clock; the other times are by ours
    seen_at: float
    changed_at: float
    is_reply: bool = False  # to a message in Sent
    is_notice: bool = False  # known once the content has been read
    task: Task | None = None
    score: float | None = None
    verdict: Verdict | None = None
    moved_at: float | None = None  # by us; the same for all that one pass moved
    missed_at: float | None = None  # when the user dragged it to Junk
    returned_at: float | None = None  # when we brought it back from the provider's junking
    protection: Protection = Protection.NONE
    mover: Mover = Mover.UNKNOWN
    home: str = ""  # the folder from which it went to Junk
    cause: str = ""  # the identity of the message whose drag or rescue decided this one
    presumed: bool = False  # taken for good mail only because of where it lay
    watched: bool = False  # presumed while unread, so deleting it unread withdraws its lesson
    was_read: bool = False  # or answered or flagged

    @property
    def sender(self) -> str:
        return self.envelope.sender

    @property
    def subject(self) -> str:
        return self.envelope.subject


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
    fingerprint: str = ""  # changes when the folder does
    latest: float = 0  # the latest INTERNALDATE so far
    horizon: float = 0  # mail up to this date may be there without our having seen it
    size: int = 0
    next_uid: int = 0
