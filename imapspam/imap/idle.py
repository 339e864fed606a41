"""Waiting for the server to announce new mail."""

from collections.abc import Callable

from imapspam.imap.connection import Connection
from imapspam.imap.folders import INBOX


def watch_inbox(connection: Connection, renew_seconds: float, wake: Callable[[], None]) -> None:
    """Calls `wake` when mail may have come. Ends only by raising ServerError."""
    client = connection.client
    with connection.doing("watch the inbox"):
        client.select_folder(INBOX, readonly=True)
        news = True
        while True:
            with connection.impatient():
                client.idle()
            if news:  # only now, so that the pass covers whatever came while we were not listening
                wake()
            events = client.idle_check(renew_seconds)
            # Ending IDLE is the only way to notice a connection that has closed or gone silent.
            with connection.impatient():
                events += client.idle_done()[1]
            news = any(b"EXISTS" in event for event in events)
