"""What the steps of a pass share."""

from msgspec import Struct, field

from imapspam.config import Account, Filter
from imapspam.errors import ServerError
from imapspam.imap.folders import display_name
from imapspam.imap.mailbox import FolderView, Mailbox
from imapspam.language import Phrase
from imapspam.store.database import Database
from imapspam.store.ledger import Ledger
from imapspam.store.records import Cursor
from imapspam.sync.observe.listing import Listing
from imapspam.sync.report import Progress, Report
from imapspam.sync.unreadable import Unreadable


class WorkAhead(Exception):
    """A light pass has come to mail that must be read, or to work that needs the model."""


class Desk(Struct):
    """Everything that one pass works with, and which folder it has open."""

    mailbox: Mailbox
    listing: Listing
    database: Database
    ledger: Ledger
    unreadable: Unreadable
    account: Account
    settings: Filter
    report: Report
    progress: Progress
    now: float
    is_light: bool = False
    is_rehearsal: bool = False
    defers_tasks: bool = False
    transferred: set[str] = field(default_factory=set)  # moved or copied, with the server's OK
    _opened: tuple[str, int] | None = None  # its name and UIDVALIDITY
    _is_writable: bool = False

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
