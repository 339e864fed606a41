"""What the steps of a round hand to each other: a case for each message, then a decision."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from imapspam.imap.folders import Role
from imapspam.scoring.verdict import Label, Score
from imapspam.store.ledger import Contact
from imapspam.store.records import Copy, Cursor, Lesson, Origin, Record
from imapspam.text.provenance import Envelope

TOUCHED_FLAGS = frozenset({"\\seen", "\\answered", "\\flagged", "\\draft"})
KEYWORD_PREFIX = "imapspam-"  # of the keywords that we set on what we move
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

    def is_untouched_in(self, role: Role) -> bool:
        there = self.live_in(role)
        return bool(there) and not any(sighting.is_touched for sighting in there)

    def copies(self, fresh_in: tuple[Role, ...] = ()) -> tuple[Copy, ...]:
        """Returns the copies that are left. New ones in the given places may prove a rescue."""
        return tuple(
            seen.copy._replace(fresh=True) if seen.arrived and seen.role in fresh_in else seen.copy
            for seen in self.sightings
            if seen.may_be_live or (seen.copy.moving and seen.presence != Presence.GONE)
        )

    def copies_at_rest(self) -> tuple[Copy, ...]:
        """Returns the live copies, none of them part of a move or of a rescue."""
        live = (sighting.copy for sighting in self.sightings if sighting.may_be_live)
        return tuple(copy._replace(fresh=False, moving=False) for copy in live)

    def copies_on_entering_junk(self, keep_moving: bool = False) -> tuple[Copy, ...]:
        """Returns the copies with only the inbox's arrivals as fresh.

        Other folders were last read some time ago, so what is new there may have come earlier.
        """
        fresh = {sighting.copy for sighting in self.arrivals_in(Role.INBOX)}
        return tuple(
            copy._replace(fresh=copy in fresh, moving=copy.moving and keep_moving)
            for copy in self.copies()
        )


class OwnFolder(NamedTuple):
    """What lies in one of the user's own folders, any of which might be their Trash."""

    good_lessons: int = 0  # that were never in Junk
    from_junk: int = 0


class FolderFacts(NamedTuple):
    """What the folders as a whole show."""

    has_trash: bool = False  # some folder is known to be Trash
    trash_is_used: bool = False
    junk_size: int = 0  # at the previous look
    junk_is_new: bool = False  # was rebuilt, renamed or replaced
    junk_has_unreadable: bool = False
    own_folders: Mapping[str, OwnFolder] = {}  # those that hold a copy of one of the cases
    unsure: str = ""  # the Junk folder that takes unsure mail, if the user wants one


class Observation(NamedTuple):
    cases: Mapping[str, Case]
    cursors: Mapping[str, Cursor]  # of every folder, as they now stand
    folders: FolderFacts = FolderFacts()
    contacts: Set[tuple[Contact, str]] = frozenset()  # newly found in Sent


class Context(NamedTuple):
    """What a decision may rest on, beside the case itself."""

    now: float
    folders: FolderFacts = FolderFacts()
    settle_before: float = 0  # what has lain still since before this time settles
    is_first_run: bool = False
    needs_good_mail: bool = False  # the model has too few good lessons
    own_addresses: Set[str] = frozenset()
    sent_ids: Set[str] = frozenset()  # Message-IDs
    transferred: Set[str] = frozenset()  # moved or copied by this pass, with the server's OK
    rescue_folders: Set[str] = frozenset()  # `decide_all` works these out from all the cases


class Analysis(NamedTuple):
    """What the model makes of a message's content."""

    score: Score = Score(0, "unsure")
    is_ready: bool = False  # the model has lessons enough for its scores to move mail
    is_notice: bool = False
    nearest_drag: Record | None = None
    likeness: float = 0  # the share of their wording that it and that drag have in common
    is_slip: bool = False  # it was dragged along with much mail that the user wants
    is_suspect: bool = False  # it was presumed good, but the other mail calls it spam


@dataclass(frozen=True)
class Learn:
    label: Label
    source: Origin


@dataclass(frozen=True)
class Withdraw:
    """Unlearn the message's lesson."""


@dataclass(frozen=True)
class Move:
    """Move these copies from the inbox to Junk."""

    originals: tuple[Copy, ...]


@dataclass(frozen=True)
class Return:
    """Move these copies from Junk to the inbox."""

    originals: tuple[Copy, ...]


@dataclass(frozen=True)
class Remove:
    """Remove these originals, since the copies that we made of them have been seen."""

    originals: tuple[Copy, ...]


Action = Learn | Withdraw | Move | Return | Remove
_Action = TypeVar("_Action", bound=Action)


class Decision(NamedTuple):
    """What the ledger is to say about a message from now on, and what is to be done to it."""

    record: Record
    copies: tuple[Copy, ...]
    actions: tuple[Action, ...] = ()

    def action(self, kind: type[_Action]) -> _Action | None:
        return next((action for action in self.actions if isinstance(action, kind)), None)

    def is_news(self, case: Case) -> bool:
        """Tells whether the ledger says anything else than this does."""
        return (
            self.record != case.record
            or self.copies != tuple(sighting.copy for sighting in case.sightings)
            or any(sighting.envelope for sighting in case.sightings)
        )

    def changed(self, **fields: Any) -> "Decision":
        """Returns the decision with some fields of its record replaced."""
        return self._replace(record=self.record._replace(**fields))

    def then(self, *actions: Action) -> "Decision":
        return self._replace(actions=(*self.actions, *actions))
