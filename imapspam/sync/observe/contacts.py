"""Looks up what the config and the ledger say about some messages and their senders."""

from collections import defaultdict
from collections.abc import Iterable

from imapspam.config import Account, Filter
from imapspam.store.ledger import Contact, Ledger
from imapspam.store.readiness import MIN_HAM, read_totals
from imapspam.store.records import Record
from imapspam.sync.cases import Observation
from imapspam.sync.decide.context import Context
from imapspam.sync.decide.senders import Senders, sources_of
from imapspam.sync.desk import Desk
from imapspam.sync.observe.survey import Scope
from imapspam.sync.schedule import has_run

CORRECTIONS_PER_SOURCE = 50  # the latest ones settle it, and more would only cost time


def own_addresses(ledger: Ledger, account: Account | None, among: Iterable[str]) -> set[str]:
    return ledger.known_contacts("own", among) | ({account.username.lower()} if account else set())


def context_of(desk: Desk, seen: Observation, scope: Scope) -> Context:
    envelopes = [s.envelope for case in seen.cases.values() for s in case.sightings if s.envelope]
    references = (reference for envelope in envelopes for reference in envelope.replies_to)
    senders = (envelope.sender for envelope in envelopes)

    def just_found(wanted: Contact) -> set[str]:
        return {value for kind, value in seen.contacts if kind == wanted}

    return Context(
        desk.now,
        seen.signs,
        settle_before=scope.settle_before,
        is_first_run=not has_run(desk.database),
        needs_good_mail=read_totals(desk.database).ham < MIN_HAM,
        allow_changed=scope.allow_changed,
        own_addresses=own_addresses(desk.ledger, desk.account, senders) | just_found("own"),
        sent_ids=desk.ledger.known_contacts("message-id", references) | just_found("message-id"),
        transferred=desk.transferred,
    )


def known_senders(
    ledger: Ledger, account: Account | None, settings: Filter, records: Iterable[Record]
) -> Senders:
    envelopes = [record.envelope for record in records]
    addresses = {envelope.sender for envelope in envelopes}
    corrections = _by_source(ledger.corrections())
    # Only a list that has had drags can end, and what is kept of any other does not matter.
    lists = {envelope.list_id for envelope in envelopes} & corrections.keys()
    return Senders(
        settings.allow,
        settings.block,
        own=own_addresses(ledger, account, addresses),
        written_to=ledger.known_contacts("recipient", addresses),
        kept=_by_source(ledger.kept_from(addresses - {""}, lists)),
        corrections={
            source: latest[:CORRECTIONS_PER_SOURCE] for source, latest in corrections.items()
        },
    )


def _by_source(records: Iterable[Record]) -> dict[str, list[Record]]:
    filed = defaultdict(list)
    for record in records:
        for source in sources_of(record.envelope):
            filed[source].append(record)
    return dict(filed)
