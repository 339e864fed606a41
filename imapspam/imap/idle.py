"""Waiting for the server to announce new mail."""

from collections.abc import Callable

from imapspam.imap.channel import trace
from imapspam.imap.connection import Connection
from imapspam.imap.folders import INBOX
from imapspam.imap.mailbox import Mailbox


def watch_inbox(connection: Connection, renew_seconds: float, wake: Callable[[], None]) -> None:
    """Calls `wake` when mail may have come. Ends only by raising ServerError."""
    Mailbox(connection).open(INBOX)
    client = connection.channel.client
    with connection.guarded():
        news = True
        while True:
            trace.debug("> IDLE")
            with connection.impatient():
                client.idle()
            if news:  # only now, so that the pass covers whatever came while we were not listening
                wake()
            events = client.idle_check(renew_seconds)
            # Ending IDLE is the only way to notice a connection that has closed or gone silent.
            with connection.impatient():
                events += client.idle_done()[1]
            news = any(b"EXISTS" in event for event in events)
            trace.debug("< IDLE ended, %s new mail", "with" if news else "without")
