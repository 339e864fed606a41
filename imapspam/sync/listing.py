"""Each folder's role, remembered so that a pass that finds nothing need not list the folders.

A listing grows with the mailbox, and makes Dovecot reread a Maildir's whole list of UIDs.
"""

from imapspam.config import Account
from imapspam.errors import ServerError
from imapspam.imap.folders import Role
from imapspam.imap.mailbox import Mailbox
from imapspam.store.database import Database


class Listing:
    """`roles` are those of an earlier pass, or none, until `refresh` has asked the server."""

    def __init__(self, mailbox: Mailbox, database: Database, account: Account) -> None:
        self._mailbox, self._database, self._named = mailbox, database, account.named_folders
        named, roles = database.note("listing", (None, {}))
        self.roles = {name: Role(role) for name, role in roles.items() if named == self._named}
        self.may_create_junk = False
        self._is_fresh = False

    def refresh(self) -> None:
        if not self._is_fresh:
            self._ask()
        if self.may_create_junk and Role.JUNK not in self.roles.values():
            self._mailbox.create_junk()
            self._ask()
            if Role.JUNK not in self.roles.values():
                raise ServerError("the server has no Junk folder; create one, or set junk_folder")

    def _ask(self) -> None:
        roles = self._mailbox.roles()
        if roles != self.roles:
            self._database.set_note("listing", (self._named, roles))
        self.roles, self._is_fresh = roles, True
