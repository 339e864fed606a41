"""What deciding hands to acting."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from imapspam.scoring.verdict import Label
from imapspam.store.records import Copy, Origin, Record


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

    def then(self, *actions: Action) -> "Decision":
        return self._replace(actions=(*self.actions, *actions))
