"""Tells cheaply whether the inbox or Junk has changed, so that a pass is worth a login."""

from collections.abc import Callable

from imapspam.imap.connection import Connection
from imapspam.imap.folders import Role
from imapspam.imap.mailbox import FolderView, Mailbox

WATCHED = (Role.JUNK, Role.INBOX)  # in the order of looking, so that IDLE is on the inbox


class Watcher:
    """Remembers what it saw, also from one connection to the next."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._roles: dict[str, Role] = {}
        self._seen: list[object] = []
        self.summaries: dict[str, str] = {}  # by folder, or empty where they could hide a change

    def look(self, connection: Connection) -> None:
        """Opens each folder in turn, because STATUS may be stale for the one that is open."""
        mailbox, seen = Mailbox(connection), list[object]()
        summaries, are_enough = {}, True
        # The folders are listed again after a failure or a change: one may have been renamed.
        roles, self._roles = self._roles or mailbox.roles(), {}
        for folder in (name for role in WATCHED for name in roles if roles[name] == role):
            view = mailbox.open(folder)
            seen += [folder, _newest(mailbox, view)]
            summaries[folder] = summary(roles[folder], view)
            are_enough &= bool(view.next_uid)
            if roles[folder] == Role.JUNK:
                # Mail that leaves may be a rescue, and some clients only flag the original.
                deleted = mailbox.flagged_deleted()
                seen += [view.size, deleted]
                are_enough &= deleted == []
        self.summaries = summaries if are_enough else {}
        if seen != self._seen:
            self._seen = seen
            self._on_change()
        elif Role.JUNK in roles.values():  # or else a pass is about to create it
            self._roles = roles


def summary(role: Role, view: FolderView) -> str:
    """Returns text that changes when mail arrives in a watched folder, or leaves Junk."""
    return f"{view.validity} {view.next_uid} {view.size if role == Role.JUNK else ''}"


def _newest(mailbox: Mailbox, view: FolderView) -> object:
    """Returns something that changes whenever mail arrives in the open folder."""
    if view.next_uid or not view.size:
        return view.validity, view.next_uid
    return view.validity, mailbox.uids_at([view.size])
