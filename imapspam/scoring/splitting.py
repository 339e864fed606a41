"""Allows for the scripts whose words are split otherwise than in the lessons of format 1.

Those lessons lack today's words, so the commonest words of the user's own language would seem to
occur only in the spam that was learned since.
"""

import re
from collections.abc import Iterable
from enum import IntEnum

MOST_ALLOWED = 0.7  # about what a body's words add when half of them have been seen only in spam
OLD_LESSONS_PER_NEW = 10  # a few new good lessons are enough to bring in the commonest words

# The Indic scripts, Thai, Lao, Burmese, Khmer and Japanese kana.
_RESPLIT_SCRIPT = re.compile("[\u0900-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff]")


class Splitting(IntEnum):
    UNCHANGED = 0
    OLD = 1
    NEW = 2


def splitting_of(text: str, if_resplit: Splitting) -> Splitting:
    return if_resplit if _RESPLIT_SCRIPT.search(text) else Splitting.UNCHANGED


def allowance(good_lessons: Iterable[Splitting]) -> float:
    """Returns how much evidence to discount in a message whose words are split the new way."""
    splittings = list(good_lessons)
    old, new = splittings.count(Splitting.OLD), splittings.count(Splitting.NEW)
    return MOST_ALLOWED * old / (old + OLD_LESSONS_PER_NEW * (new + 1))
