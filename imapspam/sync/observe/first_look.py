"""The first look at a mailbox, which gathers mail to learn from."""

from collections.abc import Mapping

from imapspam.imap.folders import INBOX, Role
from imapspam.imap.mailbox import FolderView
from imapspam.sync.cases import Observation, Sighting, Signs
from imapspam.sync.desk import Desk
from imapspam.sync.observe.folders import (
    ELSEWHERE,
    fingerprint_of,
    open_junk,
    read_changed,
    shelves,
)
from imapspam.sync.observe.listing import Listing
from imapspam.sync.observe.reader import Reader, tolerating_refusal

LESSONS_OF_EACH_KIND = 2000
OWN_FOLDERS_SAMPLED = 20  # the largest; each costs three round trips
MOST_UNREAD = 0.25  # people read what they file, and delete much unread


def observe_first(desk: Desk) -> Observation:
    """Takes the newest of Junk and of the inbox, topped up with mail that the user has filed."""
    reader, listing = Reader(desk), desk.listing
    listing.refresh()
    read_changed(reader, listing.folders(Role.SENT))
    inbox = reader.read(INBOX, desk.open(INBOX), LESSONS_OF_EACH_KIND)
    room = LESSONS_OF_EACH_KIND - sum(sighting.is_live for sighting in inbox)
    views = desk.mailbox.peek_all(listing.folders(*ELSEWHERE))
    samples = _sample_sizes(listing, views, room)
    filed: list[Sighting] = []
    for folder, view in views.items():
        with tolerating_refusal():
            if folder in samples:
                found = reader.read(
                    folder, desk.open(folder), samples[folder], fingerprint_of(view)
                )
                filed += _worth_learning(found)
            else:
                reader.skip_to_end(folder, view, fingerprint_of(view))
    for junk in listing.folders(Role.JUNK):
        view, fingerprint = open_junk(reader, junk)
        reader.read(junk, view, LESSONS_OF_EACH_KIND, fingerprint)

    def live_in(*roles: Role) -> set[str]:
        return {s.copy.identity for s in reader.sightings.values() if s.role in roles and s.is_live}

    own = {
        desk.account.username.lower(),
        *(value for kind, value in reader.contacts if kind == "own"),
    }
    unwanted = live_in(Role.INBOX, Role.JUNK, Role.TRASH)
    top_up = dict.fromkeys(
        sighting.copy.identity
        for sighting in sorted(filed, key=lambda s: (s.date, s.copy.uid), reverse=True)
        if sighting.copy.identity not in unwanted
        and sighting.envelope
        and sighting.envelope.sender not in own
    )
    chosen = live_in(Role.INBOX, Role.JUNK) | set(list(top_up)[:room])
    return reader.observation(chosen, Signs(shelves=shelves(reader, samples)))


def _sample_sizes(listing: Listing, views: Mapping[str, FolderView], room: int) -> dict[str, int]:
    """Says how many of its newest messages to read in each folder: twice what could be used."""
    if not room:
        return {}

    def largest(role: Role) -> list[str]:
        filled = [name for name in listing.folders(role) if name in views and views[name].size]
        return sorted(filled, key=lambda name: -views[name].size)[:OWN_FOLDERS_SAMPLED]

    sizes: dict[str, int] = {}
    # Until Trash is known, any of the user's own folders may be it.
    for role in (Role.ARCHIVE, Role.OTHER) if listing.folders(Role.TRASH) else (Role.ARCHIVE,):
        sizes |= dict.fromkeys(largest(role), max(2 * room // max(len(largest(role)), 1), 1))
    if listing.folders(Role.ALL):  # it repeats the inbox and Sent, and on some servers Trash
        sizes |= dict.fromkeys(largest(Role.ALL), 2 * LESSONS_OF_EACH_KIND)
        sizes |= dict.fromkeys(largest(Role.TRASH), LESSONS_OF_EACH_KIND)
    return sizes


def _worth_learning(found: list[Sighting]) -> list[Sighting]:
    """Chooses among the messages of one folder."""
    live = [sighting for sighting in found if sighting.is_live and "\\draft" not in sighting.flags]
    if not live or live[0].role != Role.OTHER:
        return live
    read = [sighting for sighting in live if sighting.is_read]
    return read if len(live) - len(read) <= MOST_UNREAD * len(live) else []
