"""Drags and rescues that no pass saw, going by the visitors to the inbox and Junk.

A visitor leaves only a gap in the UIDs, so these are counts and guesses. They err toward leaving
mail alone, and toward ending no sender.
"""

from collections.abc import Collection, Mapping

from imapspam.imap.folders import Role
from imapspam.sync.cases import Case, newcomers_in
from imapspam.sync.decide.context import Context

# Within this time, a gap in the inbox and an arrival in Junk are seldom a coincidence.
SHORT_ABSENCE = 15 * 60
# More visitors than this are put down to a purge, or to a server that skips UIDs.
MOST_UNSEEN_RESCUES = 20


def unseen_drags(cases: Mapping[str, Case], context: Context) -> set[str]:
    """Returns the newcomers in Junk that have been in the inbox."""
    visitors = inbox_visitors_to_junk(cases.values(), context)
    junked = newcomers_in(cases.values(), Role.JUNK)
    if len(junked) > visitors or context.since_last_pass >= SHORT_ABSENCE:
        junked = [sighting for sighting in junked if sighting.is_read]
    return {sighting.copy.identity for sighting in junked} if len(junked) <= visitors else set()


def inbox_visitors_to_junk(cases: Collection[Case], context: Context) -> int:
    """Counts the inbox's visitors that have not turned up anywhere else."""
    filed = newcomers_in(cases, Role.TRASH, Role.ARCHIVE, Role.OTHER)
    return max(context.signs.inbox_visitors - len(filed), 0)


def unseen_rescues(cases: Collection[Case], context: Context) -> int:
    """Counts the arrivals in the inbox that may have come from Junk, and show no sign of it."""
    signs, deleted = context.signs, len(newcomers_in(cases, Role.TRASH))
    if signs.junk_visitors or not signs.junk_hides_visitors:
        count = signs.junk_visitors - max(deleted - signs.inbox_visitors, 0)
    else:  # another machine's move shows at least as a gap in the inbox
        count = inbox_visitors_to_junk(cases, context) - len(newcomers_in(cases, Role.JUNK))
    arrivals = (sighting for case in cases for sighting in case.arrivals_in(Role.INBOX))
    found = sum(sighting.is_marked or sighting.is_out_of_order for sighting in arrivals)
    return max(count - found, 0) if count <= MOST_UNSEEN_RESCUES else 0
