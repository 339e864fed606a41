"""Chooses which messages of an export a command takes, and says what it left."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce

from imapspam.files.finding import Found
from imapspam.files.sources import Source
from imapspam.files.standing import Standing
from imapspam.language import Phrase
from imapspam.scoring.verdict import Label


def choose(found: Sequence[Found], label: Label | None) -> tuple[list[Source], Counter[Standing]]:
    """Returns the messages to learn as `label`, or to score, and the counts of the others."""
    present = {standing for _, standing in found}
    if label is None:
        wanted = present - {Standing.NOT_MAIL, Standing.DELETED}
    elif label == "ham":
        wanted = {Standing.KEPT, Standing.UNKNOWN}
    elif present & {Standing.KEPT, Standing.WRITTEN}:
        wanted = {Standing.JUNK}  # this is a whole account, whose other folders hold good mail
    else:
        wanted = {Standing.JUNK, Standing.UNKNOWN}
    chosen = [source for source, standing in found if standing in wanted]
    left = Counter(standing for _, standing in found if standing not in wanted)
    if Standing.UNKNOWN in left:
        left[Standing.KEPT] += left.pop(Standing.UNKNOWN)
    return chosen, left


def describe_skipped(left: Counter[Standing]) -> Phrase:
    reasons = [_reason(standing, left[standing]) for standing in Standing if left[standing]]
    listed = reduce(lambda first, second: Phrase("{a}, {b}", a=first, b=second), reasons)
    return Phrase("skipped {count}: {reasons}", count=left.total(), reasons=listed)


def _reason(standing: Standing, count: int) -> Phrase:
    match standing:
        case Standing.NOT_MAIL:
            return Phrase("{count} not mail", count=count)
        case Standing.DELETED:
            return Phrase("{count} deleted", count=count)
        case Standing.JUNK:
            return Phrase("{count} filed as spam", count=count)
        case Standing.TRASH:
            return Phrase("{count} in the trash", count=count)
        case Standing.WRITTEN:
            return Phrase("{count} sent or drafted", count=count)
        case _:
            return Phrase("{count} not filed as spam", count=count)
