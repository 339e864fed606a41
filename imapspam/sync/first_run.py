"""The first pass, which learns from the mailbox as it stands and moves nothing."""

from imapspam.imap.folders import INBOX, Role
from imapspam.store.records import Reason, State, Task
from imapspam.sync.cases import Case, Decision, Sighting
from imapspam.sync.decide import Context, copies_of, new_record
from imapspam.sync.observe import (
    ELSEWHERE,
    Observation,
    fingerprint,
    open_junk,
    read_elsewhere,
)
from imapspam.sync.reader import Reader, tolerating_refusal
from imapspam.sync.rules import is_trusted

LESSONS_OF_EACH_KIND = 2000


def observe_first(reader: Reader, own_address: str) -> Observation:
    reader.listing.refresh()
    read_elsewhere(reader, (Role.SENT,))
    inbox = reader.read(INBOX, reader.open(INBOX), LESSONS_OF_EACH_KIND)
    room = LESSONS_OF_EACH_KIND - sum(sighting.is_live for sighting in inbox)
    filed: list[Sighting] = []
    for folder in reader.folders(*ELSEWHERE):
        with tolerating_refusal():
            view = reader.mailbox.peek(folder)
            role = reader.roles[folder]
            # All Mail repeats the inbox and Sent, and on some servers Trash.
            if role in (Role.ARCHIVE, Role.ALL) and len(filed) < 2 * room:
                most = 2 * (LESSONS_OF_EACH_KIND if role == Role.ALL else room)
                filed += reader.read(folder, reader.open(folder), most, fingerprint(view))
            elif role == Role.TRASH and reader.folders(Role.ALL) and room:
                reader.read(folder, reader.open(folder), LESSONS_OF_EACH_KIND, fingerprint(view))
            else:
                reader.skip_to_end(folder, view, fingerprint(view))
    for junk in reader.folders(Role.JUNK):
        view, now = open_junk(reader, junk)
        reader.read(junk, view, LESSONS_OF_EACH_KIND, now)

    def identities(*roles: Role) -> set[str]:
        return {s.copy.identity for s in reader.sightings.values() if s.role in roles and s.is_live}

    own = {own_address, *(value for kind, value in reader.contacts if kind == "own")}
    unwanted = identities(Role.INBOX, Role.JUNK, Role.TRASH)
    top_up = dict.fromkeys(
        sighting.copy.identity
        for sighting in sorted(filed, key=lambda s: (s.date, s.copy.uid), reverse=True)
        if sighting.is_live
        and sighting.copy.identity not in unwanted
        and "\\draft" not in sighting.flags
        and sighting.envelope
        and sighting.envelope.sender not in own
    )
    return Observation(reader.cases(identities(Role.INBOX, Role.JUNK) | set(list(top_up)[:room])))


def decide_first(case: Case, context: Context) -> Decision:
    if junked := [sighting for sighting in case.at(Role.JUNK) if sighting.is_live]:
        record = new_record(junked[0], State.JUNK, Reason.FIRST_RUN, context)
        if is_trusted(record, context.senders):
            record = record._replace(reason=Reason.TRUSTED)
        else:
            record = record._replace(task=Task.SETTLE_SPAM)
        return Decision(record, copies_of(case, fresh_in=(Role.INBOX,)))
    record = new_record(case.sightings[0], State.KEPT, Reason.FIRST_RUN, context)
    return Decision(record._replace(task=Task.SCREEN), copies_of(case))
