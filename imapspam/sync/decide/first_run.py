"""Which of the mail that is already there the first run learns from."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Set

from imapspam.imap.folders import Role
from imapspam.sync.cases import Case, Sighting

LESSONS_OF_EACH_KIND = 2000
OWN_FOLDERS_SAMPLED = 20  # the largest; each costs three round trips
MOST_UNREAD = 0.25  # people read what they file, and delete much unread
MOST_SUSPECTS = 0.1  # a folder of the user's with a greater share holds spam, and may be Trash


def sample_sizes(
    roles: Mapping[str, Role], sizes: Mapping[str, int], in_inbox: int
) -> dict[str, int]:
    """Says how many of its newest messages to read in each folder: twice what could be used."""
    room = LESSONS_OF_EACH_KIND - in_inbox
    if room <= 0:
        return {}

    def largest(role: Role) -> list[str]:
        filled = [name for name in sizes if roles[name] == role and sizes[name]]
        return sorted(filled, key=lambda name: -sizes[name])[:OWN_FOLDERS_SAMPLED]

    samples: dict[str, int] = {}
    # Until Trash is known, any of the user's own folders may be it.
    for role in (Role.ARCHIVE, Role.OTHER) if Role.TRASH in roles.values() else (Role.ARCHIVE,):
        samples |= dict.fromkeys(largest(role), max(2 * room // max(len(largest(role)), 1), 1))
    if Role.ALL in roles.values():  # it repeats the inbox and Sent, and on some servers Trash
        samples |= dict.fromkeys(largest(Role.ALL), 2 * LESSONS_OF_EACH_KIND)
        samples |= dict.fromkeys(largest(Role.TRASH), LESSONS_OF_EACH_KIND)
    return samples


def choose_lessons(sightings: Iterable[Sighting], own_addresses: Set[str]) -> set[str]:
    """Takes Junk and the inbox, and tops the inbox up with the newest mail that was filed."""
    live = [sighting for sighting in sightings if sighting.is_live]

    def found_in(*roles: Role) -> set[str]:
        return {sighting.copy.identity for sighting in live if sighting.role in roles}

    discarded = found_in(Role.JUNK, Role.TRASH)
    filed = [
        sighting
        for sighting in _worth_learning(live)
        if sighting.copy.identity not in discarded
        and sighting.envelope
        and sighting.envelope.sender not in own_addresses
    ]
    good = dict.fromkeys(
        _newest_first(s for s in live if s.role == Role.INBOX) + _newest_first(filed)
    )
    return found_in(Role.JUNK) | set(list(good)[:LESSONS_OF_EACH_KIND])


def with_spoiled_folders(suspects: Set[str], presumed: Collection[Case]) -> set[str]:
    """Adds to the suspects all the mail in those of the user's folders that hold many of them."""
    filed = [seen.copy for case in presumed for seen in case.at(Role.OTHER) if seen.may_be_live]
    sizes = Counter(copy.folder for copy in filed)
    spam = Counter(copy.folder for copy in filed if copy.identity in suspects)
    spoiled = (copy for copy in filed if spam[copy.folder] > MOST_SUSPECTS * sizes[copy.folder])
    return {*suspects, *(copy.identity for copy in spoiled)}


def _newest_first(sightings: Iterable[Sighting]) -> list[str]:
    in_order = sorted(sightings, key=lambda seen: (seen.date, seen.copy.uid), reverse=True)
    return [sighting.copy.identity for sighting in in_order]


def _worth_learning(live: list[Sighting]) -> list[Sighting]:
    """Leaves out drafts, and of the user's own folders all but the read mail of well-read ones."""
    mail = [sighting for sighting in live if "\\draft" not in sighting.flags]
    sizes = Counter(sighting.copy.folder for sighting in mail)
    unread = Counter(sighting.copy.folder for sighting in mail if not sighting.is_read)
    well_read = {folder for folder in sizes if unread[folder] <= MOST_UNREAD * sizes[folder]}
    return [s for s in mail if s.role != Role.OTHER or (s.is_read and s.copy.folder in well_read)]
