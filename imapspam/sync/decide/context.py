"""What a decision may rest on, beside the case itself."""

from collections.abc import Set
from typing import NamedTuple

from imapspam.scoring.verdict import Score
from imapspam.store.records import Record
from imapspam.sync.cases import Signs


class Context(NamedTuple):
    now: float
    signs: Signs = Signs()
    settle_before: float = 0  # what has lain still since before this time settles
    is_first_run: bool = False
    needs_good_mail: bool = False  # the model has too few good lessons
    allow_changed: bool = False
    own_addresses: Set[str] = frozenset()
    sent_ids: Set[str] = frozenset()  # Message-IDs
    transferred: Set[str] = frozenset()  # moved or copied by this pass, with the server's OK
    rescue_folders: Set[str] = frozenset()  # `decide_all` works these out from all the cases


class Opinion(NamedTuple):
    """What the model makes of a message's content."""

    score: Score = Score(0, "unsure")
    is_ready: bool = False  # the model has lessons enough for its scores to move mail
    is_notice: bool = False
    copy_of: Record | None = None  # a dragged message that this one nearly repeats
    is_suspect: bool = False  # the other mail calls it spam, or much of its folder
