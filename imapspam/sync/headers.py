"""Fetches and reads the headers of new copies. One that fails holds up no other."""

import logging
from collections.abc import Callable, Collection
from hashlib import sha256
from typing import TypeVar

from msgspec.structs import replace

from imapspam.imap.mailbox import Mailbox
from imapspam.imap.wire import Row
from imapspam.store.database import Database
from imapspam.store.former_identities import BEGAN_AS_FORMAT_1, adopt, former_identities
from imapspam.store.ledger import OUTDATED, Contact
from imapspam.store.readiness import OWN_SERVERS
from imapspam.sync.unreadable import Unreadable
from imapspam.text.envelope import envelope_of, quoted_message_ids, read_sent
from imapspam.text.headers import split_message
from imapspam.text.provenance import Envelope

_Read = TypeVar("_Read")
# Each envelope with its message's former identities, by the digest of its headers.
KnownEnvelopes = dict[bytes, tuple[Envelope, set[str]]]


class HeaderReader:
    """Works on the open folder."""

    def __init__(
        self, mailbox: Mailbox, database: Database, unreadable: Unreadable, folder: str
    ) -> None:
        self._mailbox, self._database = mailbox, database
        self._unreadable, self._folder = unreadable, folder

    def envelopes(
        self, uids: Collection[int], with_bounces: bool, known: KnownEnvelopes
    ) -> list[tuple[Row, Envelope]]:
        """Adds to what is `known`, so that the copy of a message we move need not be parsed."""
        # Once the upgrade has finished, every message on the server has today's identity.
        has_former = BEGAN_AS_FORMAT_1.read(self._database) and OUTDATED.read(self._database)
        own_servers = OWN_SERVERS.read(self._database)

        def read(raw: bytes) -> tuple[Envelope, set[str]]:
            if (digest := sha256(raw).digest()) not in known:
                message = split_message(raw)
                former = former_identities(*message) if has_former else set()
                known[digest] = envelope_of(*message), former
            return known[digest]

        arrivals = []
        for row, (envelope, former) in self._each(uids, read):
            adopt(self._database, envelope.identity, former)
            arrivals.append((row, envelope.believing(own_servers)))
        return self._with_bounces_read(arrivals) if with_bounces else arrivals

    def contacts(self, uids: Collection[int]) -> set[tuple[Contact, str]]:
        contacts: set[tuple[Contact, str]] = set()
        for _, sent in self._each(uids, read_sent):
            contacts.add(("own", sent.sender))
            contacts.update(("recipient", address) for address in sent.recipients)
            contacts.update(("message-id", message_id) for message_id in sent.message_ids)
        return contacts

    def _each(
        self, uids: Collection[int], read: Callable[[bytes], _Read]
    ) -> list[tuple[Row, _Read]]:
        found = []
        for group in self._unreadable.in_groups(self._folder, uids):
            failed: list[int] = []
            with self._unreadable.reading(self._folder, group):
                for fetched in self._mailbox.headers(group):
                    failed += (*fetched.refused, *fetched.postponed)
                    for uid, row in sorted(fetched.rows.items()):
                        try:
                            found.append((row, read(row.content or b"")))
                        except Exception:  # anyone can send us anything
                            logging.getLogger(__name__).debug("cannot read a header", exc_info=True)
                            failed.append(uid)
            self._unreadable.note(self._folder, group, failed)
        return found

    def _with_bounces_read(
        self, arrivals: list[tuple[Row, Envelope]]
    ) -> list[tuple[Row, Envelope]]:
        """A bounce names the message that it answers in its body, and seldom in its headers."""
        sizes = {row.uid: row.size for row, envelope in arrivals if envelope.is_bounce}
        if not sizes:
            return arrivals
        quoted: dict[int, tuple[str, ...]] = {}
        postponed: set[int] = set()
        for fetched in self._mailbox.bodies(sizes):
            quoted |= {
                uid: quoted_message_ids(row.content or b"") for uid, row in fetched.rows.items()
            }
            postponed.update(fetched.postponed)
        self._unreadable.note(self._folder, tried=(), failed=postponed)
        return [
            (row, replace(envelope, replies_to=envelope.replies_to + quoted.get(row.uid, ())))
            for row, envelope in arrivals
            if row.uid not in postponed
        ]
