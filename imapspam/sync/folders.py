"""The mailbox's folders during one pass: the role of each, and which one is open.

The roles are remembered, so that a pass that finds nothing need not list the folders. A listing
grows with the mailbox, and makes Dovecot reread a Maildir's whole list of UIDs.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from imapspam.config import Account
from imapspam.errors import ConnectionLostError, ServerError
from imapspam.imap.folders import Role, display_name
from imapspam.imap.mailbox import FolderView, Mailbox
from imapspam.language import Phrase
from imapspam.store.database import Database
from imapspam.store.notes import Note
from imapspam.store.records import Cursor

# The folders that the config named, and the roles that were found given those.
_LISTING: Note[tuple[dict[str, str], dict[str, Role]]] = Note(
    "listing", tuple[dict[str, str], dict[str, Role]], ({}, {})
)


class Folders:
    """`roles` are those of an earlier pass, or none, until `refresh` has asked the server."""

    def __init__(self, mailbox: Mailbox, database: Database, account: Account) -> None:
        self.mailbox, self._database, self._named = mailbox, database, account.named_folders
        named, roles = _LISTING.read(database)
        self.roles = roles if named == self._named else {}
        self.may_create = True
        self._is_fresh = False
        self._opened: tuple[str, int] | None = None  # its name and UIDVALIDITY
        self._is_writable = False

    def having(self, *roles: Role) -> list[str]:
        return [name for role in roles for name in self.roles if self.roles[name] == role]

    def refresh(self) -> None:
        if not self._is_fresh:
            self._ask()
        if self.may_create and not self.having(Role.JUNK):
            self.mailbox.create("Junk")
            self._ask()
            if not self.having(Role.JUNK):
                raise ServerError(
                    Phrase("the server has no Junk folder; create one, or set junk_folder")
                )

    def open(self, folder: str, writable: bool = False) -> FolderView:
        self._opened = None
        view = self.mailbox.open(folder, writable)
        self._opened, self._is_writable = (folder, view.validity), writable
        return view

    def reopen(self, cursor: Cursor, writable: bool = False) -> None:
        """Opens a folder in order to use UIDs that were noted earlier."""
        if self._opened == (cursor.name, cursor.validity) and (self._is_writable or not writable):
            return
        if self.open(cursor.name, writable).validity != cursor.validity:
            raise ServerError(
                Phrase(
                    "{folder} has just been rebuilt; run another pass",
                    folder=display_name(cursor.name),
                )
            )

    def _ask(self) -> None:
        roles = self.mailbox.roles()
        if list(roles.items()) != list(self.roles.items()):  # the first Junk is where spam goes
            _LISTING.write(self._database, (self._named, roles))
        self.roles, self._is_fresh = roles, True


@contextmanager
def tolerating_refusal() -> Iterator[None]:
    """Keeps a folder that the server lists but will not open from stopping the filtering."""
    try:
        yield
    except ConnectionLostError:
        raise
    except ServerError:
        pass
