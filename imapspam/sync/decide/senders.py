"""Rules about senders: the config's lists, Sent, and what the user has dragged and rescued."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from imapspam.store.ledger import Kept
from imapspam.store.records import Reason, Record, State

# On how many separate occasions mail that is not bulk must be dragged to end its sender. A
# whole conversation that is dragged at once is one occasion.
DRAGS_FOR_STRANGER, DRAGS_FOR_KEPT, DRAGS_FOR_CONTACT = 1, 2, 3
# A slip is this many drags at once, with this share from this many people whom the user knows.
SLIP_SIZE, SLIP_SHARE, SLIP_PEOPLE = 10, 0.25, 3


class Senders(NamedTuple):
    allow: Sequence[str] = ()
    block: Sequence[str] = ()
    own: Set[str] = frozenset()
    written_to: Set[str] = frozenset()
    kept: Mapping[str, Sequence[Kept]] = {}  # by address
    piled_up: Set[str] = frozenset()  # their mail lay unread in the inbox at the first run
    corrections: Mapping[str, Sequence[Record]] = {}  # drags and rescues, by `sources_of`

    def is_stranger(self, address: str) -> bool:
        return address not in self.written_to and address not in self.kept


class Ruling(NamedTuple):
    is_spam: bool
    reason: Reason
    cause: str = ""  # the identity of the message whose drag or rescue is responsible

    @property
    def is_by_rule(self) -> bool:
        return self.reason not in (Reason.SCORE, Reason.NOT_READY)


def rule_for(record: Record, senders: Senders) -> Ruling | None:
    """Returns the first rule that fits the message, if any does."""
    allowed = 0 if record.forged else _closest_match(record.sender, senders.allow)
    if _closest_match(record.sender, senders.block) > allowed:
        return Ruling(True, Reason.BLOCKED)
    if allowed:
        return Ruling(False, Reason.ALLOWED)
    # A list that adds its footer to a reply makes it look forged.
    if record.is_reply and (not record.forged or record.audience == "discussion"):
        return Ruling(False, Reason.REPLY)
    # Spam often claims to be from its victim.
    if not record.sender or record.sender in senders.own:
        return None
    drags, rescue = corrections_about(record, senders)
    if drag := _drag_that_ends(record, drags, senders):
        return Ruling(True, Reason.SENDER_DRAGGED, drag.identity)
    if record.forged:
        return None
    if record.sender in senders.written_to:
        return Ruling(False, Reason.CONTACT)
    # A sender who could prove who they are once must do so again.
    if rescue and not drags and (record.authenticated or not rescue.authenticated):
        return Ruling(False, Reason.SENDER_RESCUED, rescue.identity)
    return None


def is_slip(drags: Sequence[Record], senders: Senders) -> bool:
    """Tells whether the user selected a whole stretch of mail, and not the spam in it."""
    heap = {drag.identity for drag in drags}
    known = [
        drag.sender
        for drag in drags
        if drag.audience != "bulk"
        and not drag.forged
        and (
            drag.sender in senders.written_to
            or any(lesson.identity not in heap for lesson in senders.kept.get(drag.sender, ()))
        )
    ]
    is_mixed = len(known) >= SLIP_SHARE * len(drags) and len(set(known)) >= SLIP_PEOPLE
    return len(drags) >= SLIP_SIZE and is_mixed


def sources_of(record: Record) -> set[str]:
    """Returns the address and, for bulk mail, the mailing, which may use many addresses."""
    is_named_mailing = record.audience == "bulk" and record.mailing
    return {record.sender, record.mailing} if is_named_mailing else {record.sender}


def corrections_about(record: Record, senders: Senders) -> tuple[list[Record], Record | None]:
    """Returns the drags of this sender's mail since its latest rescue, and that rescue."""
    related = {
        other
        for source in sources_of(record)
        for other in senders.corrections.get(source, ())
        if _has_same_author(record, other)
    }
    in_order = sorted(related, key=lambda r: (r.changed_at, r.state == State.RESCUED, r.identity))
    drags: list[Record] = []
    for other in reversed(in_order):
        if other.state == State.RESCUED:
            return drags, other
        # Dragging a forgery says nothing about the sender whom it imitates.
        is_forgery = other.forged and not record.forged
        if not is_forgery and (other.authenticated or not record.authenticated):
            drags.append(other)
    return drags, None


def _has_same_author(record: Record, other: Record) -> bool:
    """A discussion list may send everybody's posts from its own address."""
    is_lists_address = any(r.audience == "discussion" and r.mailing for r in (record, other))
    return record.mailing == other.mailing or not is_lists_address


def _drag_that_ends(record: Record, drags: list[Record], senders: Senders) -> Record | None:
    kept = senders.kept.get(record.sender, ())
    if record.audience == "bulk":
        bulk = [drag for drag in drags if drag.audience == "bulk"]
        # The user wants no more of this mailing.
        for drag in bulk:
            if drag.mailing == record.mailing:
                return drag
        # The sender names each mailing anew.
        is_wanted = any(message.mailing == record.mailing for message in kept)
        if len({drag.mailing for drag in bulk}) > 1 and not is_wanted:
            return bulk[0]
    # Keeping a later message shows that the earlier drags only meant "delete".
    last_kept = max((message.seen_at for message in kept if message.is_lesson), default=0)
    personal = [d for d in drags if d.audience != "bulk" and d.changed_at >= last_kept]
    if not personal:
        return None
    # Merely opening what a pest sends after the drag does not make them known.
    is_known = any(message.seen_at <= personal[-1].changed_at for message in kept)
    if record.sender in senders.written_to:
        needed = DRAGS_FOR_CONTACT
    else:
        needed = (
            DRAGS_FOR_KEPT if is_known or record.sender in senders.piled_up else DRAGS_FOR_STRANGER
        )
    return personal[0] if len({drag.missed_at for drag in personal}) >= needed else None


def _closest_match(address: str, entries: Sequence[str]) -> int:
    """Returns the length of the most specific entry that covers the address, or 0."""
    address = _as_written(address)
    patterns = (_as_written(entry.strip().lower().lstrip("*@.")) for entry in entries)
    return max(
        (
            len(pattern)
            for pattern in patterns
            if address == pattern
            or ("@" not in pattern and address.endswith((f"@{pattern}", f".{pattern}")))
        ),
        default=0,
    )


def _as_written(address: str) -> str:
    """Spells an international domain in its own letters, as people write it in a config."""
    if "xn--" not in address:
        return address
    local_part, at, domain = address.rpartition("@")
    try:
        return f"{local_part}{at}{domain.encode().decode('idna')}"
    except UnicodeError:
        return address
