"""Tells cheaply whether the inbox or Junk has changed, so that a pass is worth a login."""

from collections.abc import Callable

from imapspam.imap.connection import Connection
from imapspam.imap.folders import INBOX, Role
from imapspam.imap.mailbox import FolderView, Mailbox


class Watcher:
    """Remembers what it saw, also from one connection to the next."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._junk: str | None = None
        self._seen: list[object] = []

    def look(self, connection: Connection) -> None:
        """Leaves the inbox open, for IDLE. STATUS would not do: it may be stale for that folder."""
        mailbox, seen = Mailbox(connection), list[object]()
        # Junk is looked for again after a failure or a change, since it may have been renamed.
        junk, self._junk = self._junk or _find_junk(mailbox), None
        if junk:
            view = mailbox.open(junk)
            # Mail that leaves Junk may be a rescue, and some clients only flag the original.
            seen += [junk, view.size, _newest(mailbox, view), mailbox.flagged_deleted()]
        seen.append(_newest(mailbox, mailbox.open(INBOX)))
        if seen == self._seen:
            self._junk = junk
        else:
            self._seen = seen
            self._on_change()


def _find_junk(mailbox: Mailbox) -> str | None:
    return next((name for name, role in mailbox.roles().items() if role == Role.JUNK), None)


def _newest(mailbox: Mailbox, view: FolderView) -> object:
    """Returns something that changes whenever mail arrives in the open folder."""
    if view.next_uid or not view.size:
        return view.validity, view.next_uid
    return view.validity, mailbox.uids_at([view.size])
