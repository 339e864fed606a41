"""Looks up what the config and the ledger say about some messages and their senders."""

from collections import defaultdict
from collections.abc import Iterable

from imapspam.config import Account, Filter
from imapspam.store.ledger import Contact, Ledger
from imapspam.store.records import Record
from imapspam.sync.cases import Context, Observation
from imapspam.sync.decide.senders import Senders, is_correction, is_kept, sources_of

CORRECTIONS_PER_SOURCE = 50  # the latest ones settle it, and more would only cost time


def with_contacts(context: Context, seen: Observation, ledger: Ledger, account: Account) -> Context:
    """Adds which of the new mail is the user's own, and which of it answers theirs."""
    envelopes = [s.envelope for case in seen.cases.values() for s in case.sightings if s.envelope]
    references = (reference for envelope in envelopes for reference in envelope.replies_to)
    senders = (envelope.sender for envelope in envelopes)

    def just_found(wanted: Contact) -> set[str]:
        return {value for kind, value in seen.contacts if kind == wanted}

    return context._replace(
        own_addresses=_own_addresses(ledger, account, senders) | just_found("own"),
        sent_ids=ledger.known_contacts("message-id", references) | just_found("message-id"),
    )


def corrections(ledger: Ledger) -> list[Record]:
    """Returns the drags and rescues that speak of their senders, the latest first."""
    records = ledger.dragged_or_rescued()
    lessons = ledger.lessons(record.identity for record in records)
    return [record for record in records if is_correction(record, lessons.get(record.identity))]


def known_senders(
    ledger: Ledger, account: Account | None, settings: Filter, records: Iterable[Record]
) -> Senders:
    envelopes = [record.envelope for record in records]
    addresses = {envelope.sender for envelope in envelopes}
    corrected = _by_source(corrections(ledger))
    # Only a list that has had drags can end, and what is kept of any other does not matter.
    lists = {envelope.list_id for envelope in envelopes} & corrected.keys()
    return Senders(
        settings.allow,
        settings.block,
        own=_own_addresses(ledger, account, addresses),
        written_to=ledger.known_contacts("recipient", addresses),
        kept=_by_source(_kept(ledger, ledger.sent_by(addresses - {""}, lists))),
        corrections={source: found[:CORRECTIONS_PER_SOURCE] for source, found in corrected.items()},
    )


def _own_addresses(ledger: Ledger, account: Account | None, among: Iterable[str]) -> set[str]:
    return ledger.known_contacts("own", among) | ({account.username.lower()} if account else set())


def _kept(ledger: Ledger, records: list[Record]) -> list[Record]:
    lessons = ledger.lessons(record.identity for record in records)
    places = ledger.places(record.identity for record in records if record.identity not in lessons)
    return [r for r in records if is_kept(r, lessons.get(r.identity), places[r.identity])]


def _by_source(records: Iterable[Record]) -> dict[str, list[Record]]:
    filed = defaultdict(list)
    for record in records:
        for source in sources_of(record.envelope):
            filed[source].append(record)
    return dict(filed)
