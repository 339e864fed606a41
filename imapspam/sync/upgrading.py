"""Finishes an upgrade, by reading again the mail that an earlier version read in another way.

A message that has left the server keeps the lesson that it has.
"""

from collections.abc import Iterable

from imapspam.loading import load, spreading
from imapspam.store.database import Database
from imapspam.store.former_identities import adopt
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.readiness import OWN_SERVERS
from imapspam.sync.downloading import Batch
from imapspam.text.envelope import envelope_of
from imapspam.text.headers import split_message


def read_again(database: Database, batches: Iterable[Batch], expected: int) -> None:
    """Replaces the documents, envelopes and identities of these messages. No label changes."""
    ledger, lessons = Ledger(database), Lessons(database)
    read = []
    with spreading(expected) as spread:
        for copies, messages in batches:
            for copy, raw, loaded in zip(copies, messages, spread(load, messages), strict=True):
                if loaded:
                    headers, _ = split_message(raw)
                    read.append((copy.identity, envelope_of(headers, b""), loaded.document))
    with database.transaction():
        for former, envelope, _ in read:
            adopt(database, envelope.identity, [former])
        documents = {envelope.identity: document for _, envelope, document in read}
        lessons.replace_documents(documents)
        lessons.save()
        # Only now do the lessons tell which server vouches for this mailbox's senders.
        own_servers = OWN_SERVERS.read(database)
        envelopes = {e.identity: e.believing(own_servers).for_ledger() for _, e, _ in read}
        ledger.update(
            record._replace(envelope=envelopes[identity], is_notice=documents[identity].is_notice)
            for identity, record in ledger.records(envelopes).items()
        )
