"""What observing hands to deciding, and what deciding hands to acting."""

from dataclasses import dataclass, field
from enum import Enum, auto

from imapspam.imap.folders import Role
from imapspam.store.records import Copy, Record
from imapspam.text.envelope import Envelope

TOUCHED_FLAGS = frozenset({"\\seen", "\\answered", "\\flagged", "\\draft"})
# Where a user keeps mail that they want.
KEEPING_ROLES = (Role.INBOX, Role.ARCHIVE, Role.ALL, Role.OTHER)


class Presence(Enum):
    NEW = auto()
    THERE = auto()
    GONE = auto()
    UNCHECKED = auto()


@dataclass(slots=True)
class Sighting:
    """One copy of a message, as it is now."""

    copy: Copy
    role: Role
    presence: Presence
    flags: frozenset[str] = frozenset()
    # Known for new copies only:
    envelope: Envelope | None = None
    date: float = 0
    size: int = 0
    is_old: bool = False  # was there, or somewhere, well before our last pass
    out_of_order: bool = False  # has an earlier date than the UIDs before it

    @property
    def may_be_live(self) -> bool:
        return self.presence != Presence.GONE and "\\deleted" not in self.flags

    @property
    def is_live(self) -> bool:
        return self.may_be_live and self.presence != Presence.UNCHECKED

    @property
    def arrived(self) -> bool:
        return self.may_be_live and self.presence == Presence.NEW

    @property
    def is_touched(self) -> bool:
        return bool(self.flags & TOUCHED_FLAGS)


@dataclass(slots=True)
class Case:
    """Everything known about one message."""

    record: Record | None
    sightings: list[Sighting]

    def at(self, *roles: Role) -> list[Sighting]:
        return [sighting for sighting in self.sightings if sighting.role in roles]


@dataclass(slots=True)
class Decision:
    record: Record
    copies: list[Copy]
    transfer: list[Copy] = field(default_factory=list)  # between the inbox and Junk
    remove: list[Copy] = field(default_factory=list)  # originals whose copy has been seen
