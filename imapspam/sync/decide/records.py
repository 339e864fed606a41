"""The first record of a message, and which of its copies to remember."""

from msgspec.structs import replace

from imapspam.imap.folders import Role
from imapspam.store.records import Copy, Reason, Record, State
from imapspam.sync.cases import Case, Presence, Sighting
from imapspam.sync.decide.context import Context
from imapspam.text.provenance import Envelope


def new_record(sighting: Sighting, state: State, reason: Reason, context: Context) -> Record:
    assert sighting.envelope, "a new copy comes with its headers"
    record = record_of(sighting.envelope, sighting.date, state, reason, context)
    return record._replace(was_read=sighting.is_touched and sighting.role != Role.JUNK)


def record_of(
    envelope: Envelope, date: float, state: State, reason: Reason, context: Context
) -> Record:
    is_reply = not context.sent_ids.isdisjoint(envelope.replies_to)
    envelope = replace(envelope, replies_to=envelope.replies_to[-1:])  # the rest only take room
    return Record(
        envelope.identity, envelope, state, reason, date, context.now, context.now, is_reply
    )


def copies_of(case: Case, fresh_in: tuple[Role, ...] = ()) -> tuple[Copy, ...]:
    """Returns the copies that are left. New ones in the given places may prove to be a rescue."""
    return tuple(
        sighting.copy._replace(fresh=True)
        if sighting.arrived and sighting.role in fresh_in
        else sighting.copy
        for sighting in case.sightings
        if sighting.may_be_live or (sighting.copy.moving and sighting.presence != Presence.GONE)
    )


def copies_at_rest(case: Case) -> tuple[Copy, ...]:
    """Returns the live copies, none of them part of a move or of a rescue."""
    live = (sighting.copy for sighting in case.sightings if sighting.may_be_live)
    return tuple(copy._replace(fresh=False, moving=False) for copy in live)


def copies_on_entering_junk(case: Case, keep_moving: bool = False) -> tuple[Copy, ...]:
    """Returns the copies with only the inbox's arrivals as fresh.

    The other folders were last read some time ago, so what is new there may be older than this.
    """
    fresh = {sighting.copy for sighting in case.arrivals_in(Role.INBOX)}
    return tuple(
        copy._replace(fresh=copy in fresh, moving=copy.moving and keep_moving)
        for copy in copies_of(case)
    )
