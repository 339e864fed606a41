"""Rules about senders, which outrank the score."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from imapspam.store.records import Reason, Record


class Senders(NamedTuple):
    allow: Sequence[str] = ()
    block: Sequence[str] = ()
    own: Set[str] = frozenset()
    written_to: Set[str] = frozenset()
    rescued: Set[str] = frozenset()
    sent_ids: Set[str] = frozenset()


def rule_for(record: Record, senders: Senders) -> Reason | None:
    """BLOCKED means junk it; any other reason means leave it."""
    allowed = 0 if record.forged else _closest_match(record.sender, senders.allow)
    if _closest_match(record.sender, senders.block) > allowed:
        return Reason.BLOCKED
    if allowed:
        return Reason.ALLOWED
    if record.forged:
        return None
    if record.sender in senders.written_to and record.sender not in senders.own:
        return Reason.CONTACT
    return Reason.REPLY if record.is_reply else None


def is_trusted(record: Record, senders: Senders) -> bool:
    """Whether finding this in Junk is more likely the provider's mistake than the user's wish."""
    if rule := rule_for(record, senders):
        return rule != Reason.BLOCKED
    return (
        record.sender in senders.rescued and record.sender not in senders.own and not record.forged
    )


def _closest_match(address: str, entries: Sequence[str]) -> int:
    """The length of the most specific entry that covers the address, or 0."""
    patterns = (entry.strip().lower().lstrip("*@.") for entry in entries)
    return max(
        (
            len(pattern)
            for pattern in patterns
            if address == pattern
            or ("@" not in pattern and address.endswith((f"@{pattern}", f".{pattern}")))
        ),
        default=0,
    )
