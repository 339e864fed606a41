"""The mailbox's folders during one pass: the role of each, and which one is open.

The roles are remembered, so that a pass that finds nothing need not list the folders. A listing
grows with the mailbox, and makes Dovecot reread a Maildir's whole list of UIDs.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from imapspam.config import Account
from imapspam.errors import ConnectionLostError, ServerError
from imapspam.imap import commands
from imapspam.imap.folders import Role, display_name, find_folder, missing_watched
from imapspam.imap.mailbox import FolderView, Mailbox
from imapspam.language import Phrase
from imapspam.store.database import Database, Note
from imapspam.store.records import Cursor

# The folders that the config named, and the roles that were found given those.
_LISTING: Note[tuple[dict[str, str], dict[str, Role]]] = Note(
    "listing", tuple[dict[str, str], dict[str, Role]], ({}, {})
)


class Folders:
    """`roles` are those of an earlier pass, or none, until `refresh` has asked the server."""

    def __init__(self, mailbox: Mailbox, database: Database, account: Account) -> None:
        self.mailbox, self._database, self._account = mailbox, database, account
        self._named = account.named_folders | {
            "unsure": account.unsure_folder,
            "watched": "\n".join(account.watch_folders),
        }
        named, roles = _LISTING.read(database)
        self.roles = roles if named == self._named else {}
        self.warnings: list[str] = []
        self.may_create = True
        self.is_fresh = False
        self._opened: tuple[str, int] | None = None  # its name and UIDVALIDITY
        self._is_writable = False

    def having(self, *roles: Role) -> list[str]:
        return [name for role in roles for name in self.roles if self.roles[name] == role]

    @property
    def unsure(self) -> str:
        """The folder for unsure mail, if there is one. It counts as Junk, but teaches nothing."""
        return find_folder(self.having(Role.JUNK), self._account.unsure_folder)

    @property
    def junk(self) -> str:
        """The folder that spam is moved to, if there is one."""
        return next((name for name in self.having(Role.JUNK) if name != self.unsure), "")

    def refresh(self) -> None:
        if not self.is_fresh:
            self._ask()
        if self.may_create and not self.junk:
            self._create("Junk")
            if not self.junk:
                raise ServerError(
                    Phrase("the server has no Junk folder; create one, or set junk_folder")
                )
        if self.may_create and self._account.unsure_folder and not self.unsure:
            self._create(self._account.unsure_folder)

    def open(self, folder: str, writable: bool = False) -> FolderView:
        self._opened = None
        view = self.mailbox.open(folder, writable)
        self._opened, self._is_writable = (folder, view.validity), writable
        return view

    def reopen(
        self, cursor: Cursor, writable: bool = False, for_flags_of: Collection[int] = ()
    ) -> None:
        """Opens a folder in order to use UIDs that were noted earlier.

        Where the next step is to read the flags of some, they come in the same round trip.
        """
        if self._opened == (cursor.name, cursor.validity) and (self._is_writable or not writable):
            return
        opening = commands.opening(cursor.name, writable)
        self.mailbox.ask_ahead([opening, *commands.flags(for_flags_of)])
        if self.open(cursor.name, writable).validity != cursor.validity:
            raise ServerError(
                Phrase(
                    "{folder} has just been rebuilt; run another pass",
                    folder=display_name(cursor.name),
                )
            )

    def _create(self, name: str) -> None:
        self.mailbox.create(name)
        self._ask()

    def _ask(self) -> None:
        roles = self.mailbox.roles()
        if list(roles.items()) != list(self.roles.items()):  # the first Junk is where spam goes
            _LISTING.write(self._database, (self._named, roles))
            self.warnings = list(missing_watched(roles, self._account))
        self.roles, self.is_fresh = roles, True


@contextmanager
def tolerating_refusal(unless: bool = False) -> Iterator[None]:
    """Keeps a folder that the server lists but will not open from stopping the filtering."""
    try:
        yield
    except ConnectionLostError:
        raise
    except ServerError:
        if unless:
            raise
