"""What observing hands to deciding."""

from collections.abc import Mapping, Set
from enum import Enum, auto
from typing import NamedTuple

from imapspam.imap.folders import Role
from imapspam.store.ledger import Contact
from imapspam.store.records import DAY, Copy, Cursor, Lesson, Record
from imapspam.text.provenance import Envelope

TOUCHED_FLAGS = frozenset({"\\seen", "\\answered", "\\flagged", "\\draft"})
KEYWORD_PREFIX = "imapspam-"  # of the keywords that we set on what we move
# After a correction, this much of the inbox's past is judged again, and this much of Junk's.
INBOX_HINDSIGHT, JUNK_HINDSIGHT = 3 * DAY, 14 * DAY
# Where a user may keep mail that they want.
KEEPING_ROLES = (Role.INBOX, Role.ARCHIVE, Role.ALL, Role.OTHER)


class Presence(Enum):
    NEW = auto()
    THERE = auto()
    GONE = auto()
    UNCHECKED = auto()


class Sighting(NamedTuple):
    """One copy of a message, as it is now."""

    copy: Copy
    role: Role
    presence: Presence
    flags: frozenset[str] = frozenset()
    # Known for new copies only:
    envelope: Envelope | None = None
    date: float = 0
    size: int = 0
    is_old: bool = False  # reached the server before our last pass, so it was not delivered here
    is_out_of_order: bool = False  # dated well before an arrival ahead of it, as a rescue can be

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
    def is_read(self) -> bool:
        return "\\seen" in self.flags

    @property
    def is_touched(self) -> bool:
        return bool(self.flags & TOUCHED_FLAGS)

    @property
    def has_junk_keyword(self) -> bool:
        """Mail clients set these both for their Junk button and for their own filter."""
        return not self.flags.isdisjoint(("junk", "$junk"))

    @property
    def is_marked(self) -> bool:
        """Tells whether imapspam has moved it before, on this machine or another."""
        return any(flag.startswith(KEYWORD_PREFIX) for flag in self.flags)


class Case(NamedTuple):
    """Everything known about one message."""

    record: Record | None
    sightings: tuple[Sighting, ...]
    lesson: Lesson | None = None

    def at(self, *roles: Role) -> list[Sighting]:
        return [sighting for sighting in self.sightings if sighting.role in roles]

    def live_in(self, *roles: Role) -> list[Sighting]:
        return [sighting for sighting in self.at(*roles) if sighting.is_live]

    def arrivals_in(self, *roles: Role) -> list[Sighting]:
        return [sighting for sighting in self.at(*roles) if sighting.arrived]

    def may_be_in(self, *roles: Role) -> bool:
        return any(sighting.may_be_live for sighting in self.at(*roles))


class Shelf(NamedTuple):
    """What is known of one of the user's own folders, any of which might be their Trash."""

    is_likely_kept: bool  # some other folder is known to be Trash
    is_surely_kept: bool  # and that one is in use
    good_lessons: int = 0
    from_junk: int = 0  # messages here that were once in Junk


class Signs(NamedTuple):
    """What the folders as a whole show."""

    junk_has_unreadable: bool = False
    junk_size: int = 0  # at the previous look
    junk_is_new: bool = False  # was rebuilt, renamed or replaced
    shelves: Mapping[str, Shelf] = {}


class Observation(NamedTuple):
    cases: Mapping[str, Case]
    cursors: Mapping[str, Cursor]  # of every folder, as they now stand
    signs: Signs = Signs()
    contacts: Set[tuple[Contact, str]] = frozenset()  # newly found in Sent
