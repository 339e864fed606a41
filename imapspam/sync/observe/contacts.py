"""Looks up what the config and the ledger say about the senders of some messages."""

from collections import defaultdict
from collections.abc import Iterable

from imapspam.config import Account, Filter
from imapspam.store.ledger import Ledger
from imapspam.store.records import Record
from imapspam.sync.decide.senders import Senders, sources_of


def own_addresses(ledger: Ledger, account: Account | None, among: Iterable[str]) -> set[str]:
    return ledger.known_contacts("own", among) | ({account.username.lower()} if account else set())


def known_senders(
    ledger: Ledger, account: Account | None, settings: Filter, records: Iterable[Record]
) -> Senders:
    addresses = {record.sender for record in records}
    kept, corrections = defaultdict(list), defaultdict(list)
    for lesson in ledger.kept_from(addresses - {""}):
        kept[lesson.sender].append(lesson)
    for record in (*ledger.drags(), *ledger.rescues()):
        for source in sources_of(record):
            corrections[source].append(record)
    return Senders(
        settings.allow,
        settings.block,
        own=own_addresses(ledger, account, addresses),
        written_to=ledger.known_contacts("recipient", addresses),
        kept=dict(kept),
        corrections=dict(corrections),
    )
