"""The IMAP layer by itself, with no pass around it."""

from contextlib import closing, contextmanager

from imapspam.config import Account
from imapspam.credentials import Credential
from imapspam.imap.connection import Connection
from imapspam.imap.mailbox import Mailbox
from tests.support.dovecot import PASSWORD


def account_of(box):
    return Account(box.username, host="127.0.0.1", port=box.relay.port, security="none")


@contextmanager
def mailbox_of(box):
    with closing(Connection(account_of(box), Credential(PASSWORD))) as connection:
        yield Mailbox(connection)


def asks_for(command, uid):
    """Whether a command fetches some of the content of this message."""
    if not command.startswith("UID FETCH") or "BODY" not in command:
        return False
    ranges = [[int(end) for end in part.split(":")] for part in command.split()[2].split(",")]
    return any(ends[0] <= uid <= ends[-1] for ends in ranges)
