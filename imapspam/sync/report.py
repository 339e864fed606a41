"""What a pass did or, in a dry run, would do."""

from collections.abc import Callable

from msgspec import Struct, field

from imapspam.store.records import Lesson, Record, Scope

Progress = Callable[[int, int], None]  # messages done, and in all


def no_progress(done: int, total: int) -> None:
    """Shows nothing, for work that nobody is watching."""


class Report(Struct):
    first_run: bool = False
    judged: dict[str, Record] = field(default_factory=dict)
    moved: list[Record] = field(default_factory=list)  # to Junk
    returned: list[Record] = field(default_factory=list)  # to the inbox
    ended: list[tuple[Record, Scope]] = field(default_factory=list)  # by these drags
    learned: list[tuple[Lesson, Record]] = field(default_factory=list)
    withdrawn: int = 0  # lessons
    suspects: int = 0  # kept mail that was not learned as good, because it looks like spam
    warnings: list[str] = field(default_factory=list)
    missing: str = ""  # what the model needs before its scores may move mail
    # The watched folders after our own moves, each as `watching.summary` gives it.
    left: dict[str, str] = field(default_factory=dict)
