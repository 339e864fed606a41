"""Each folder's role, remembered so that a pass that finds nothing need not list the folders.

A listing grows with the mailbox, and makes Dovecot reread a Maildir's whole list of UIDs.
"""

from imapspam.config import Account
from imapspam.errors import ServerError
from imapspam.imap.folders import Role
from imapspam.imap.mailbox import Mailbox
from imapspam.language import Phrase
from imapspam.store.database import Database
from imapspam.store.notes import Note

# The folders that the config named, and the roles that were found given those.
_LISTING: Note[tuple[dict[str, str], dict[str, Role]]] = Note(
    "listing", tuple[dict[str, str], dict[str, Role]], ({}, {})
)


class Listing:
    """`roles` are those of an earlier pass, or none, until `refresh` has asked the server."""

    def __init__(self, mailbox: Mailbox, database: Database, account: Account) -> None:
        self._mailbox, self._database, self._named = mailbox, database, account.named_folders
        named, roles = _LISTING.read(database)
        self.roles = roles if named == self._named else {}
        self.may_create_junk = False
        self._is_fresh = False

    def folders(self, *roles: Role) -> list[str]:
        return [name for role in roles for name in self.roles if self.roles[name] == role]

    def refresh(self) -> None:
        if not self._is_fresh:
            self._ask()
        if self.may_create_junk and not self.folders(Role.JUNK):
            self._mailbox.create("Junk")
            self._ask()
            if not self.folders(Role.JUNK):
                raise ServerError(
                    Phrase("the server has no Junk folder; create one, or set junk_folder")
                )

    def _ask(self) -> None:
        roles = self._mailbox.roles()
        if roles != self.roles:
            _LISTING.write(self._database, (self._named, roles))
        self.roles, self._is_fresh = roles, True
