"""Looks up what the config and the ledger say about the senders of some messages."""

from collections.abc import Sequence

from imapspam.config import Account, Filter
from imapspam.store.ledger import Ledger
from imapspam.store.records import Record
from imapspam.sync.rules import Senders
from imapspam.text.envelope import Envelope


def known_senders(
    ledger: Ledger,
    account: Account | None,
    settings: Filter,
    envelopes: Sequence[Envelope],
    records: Sequence[Record] = (),
) -> Senders:
    addresses = {envelope.sender for envelope in envelopes} | {record.sender for record in records}
    references = {reference for envelope in envelopes for reference in envelope.replies_to}
    return Senders(
        settings.allow,
        settings.block,
        own=ledger.known_contacts("own", addresses) | {account.username.lower() if account else ""},
        written_to=ledger.known_contacts("recipient", addresses),
        rescued=ledger.rescued_senders() if addresses else set(),
        sent_ids=ledger.known_contacts("message-id", references),
    )
