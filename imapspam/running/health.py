"""How an account's passes have been going, and what the user has been told about it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import msgspec
from msgspec import Struct

from imapspam import private
from imapspam.errors import ImapspamError, LoginRefusedError
from imapspam.language import Phrase
from imapspam.store.database import Note, locked
from imapspam.store.records import DAY

MINUTE, HOUR, WEEK = 60, 3600, 7 * DAY
GRACE_SECONDS = 10 * MINUTE  # for a slow pass, or a job that starts late
# Until the pauses between runs of `run --once` show otherwise, they are taken to be this short.
ASSUMED_PAUSE = 30 * MINUTE
# These are a day and a week with room to spare for a change to or from summer time.
LONGEST_NEW_PAUSE, LONGEST_USUAL_PAUSE = DAY + 2 * HOUR, WEEK + 2 * HOUR
PAUSES_KEPT, PAUSES_KEPT_SECONDS = 4, 3 * WEEK
# The file is padded to this size and overwritten in place, which works on a full disk too.
RESERVED_BYTES = 4096

# This alone is in the database, so that a restored backup shows its own age.
LAST_SUCCESS: Note[float | None] = Note("last_success", float | None, None)


class StoredPhrase(Struct, frozen=True):
    """A phrase in pieces, so that whoever reads it later gets it in their own language."""

    template: str
    values: "dict[str, StoredPhrase | str | int | float]"


StoredText = StoredPhrase | str


def pack(text: str) -> StoredText:
    if not isinstance(text, Phrase):
        return text.encode(errors="backslashreplace").decode()  # JSON holds no half characters
    return StoredPhrase(text.template, {name: _pack_value(v) for name, v in text.values.items()})


def unpack(stored: StoredText) -> str:
    if isinstance(stored, str):
        return stored
    values = {
        name: unpack(value) if isinstance(value, StoredPhrase) else value
        for name, value in stored.values.items()
    }
    return Phrase(stored.template, **values)


def _pack_value(value: object) -> StoredText | int | float:
    if isinstance(value, int | float):
        return value
    return pack(value if isinstance(value, Phrase) else str(value))


class Condition(StrEnum):
    FILTERING = "filtering"
    LEARNING = "learning"  # passes succeed, but there are too few lessons to move mail
    STALE = "stale"  # a pass is overdue
    FAILING = "failing"


class Failure(Struct):
    time: float
    message: StoredText
    is_refusal: bool = False  # of the login
    resolved_at: float | None = None


class Pause(NamedTuple):
    """The time between two runs of `run --once`."""

    seconds: float
    ended_at: float


class Delivery(Struct):
    """A notification that has been tried and is not known to have arrived."""

    checksum: int  # of the command and the topic
    tried_at: float
    wait: float


class Health(Struct):
    revision: int = 0  # tells the newer of two stored copies

    condition: Condition = Condition.STALE  # as the last pass left it
    since: float | None = None
    last_error: Failure | None = None
    locked_out_since: float | None = None

    began_at: float | None = None  # of a pass whose end has not been recorded
    deaths: int = 0  # passes that never ended, since the last good one
    tried_at: float | None = None
    daemon_period: float | None = None  # None if `run --once` made the last attempt
    last_pause: float = 0
    longest_pauses: list[Pause] = []

    said: str = ""
    said_at: float = 0

    notified: str = ""  # the trouble that was announced and whose end has not been
    delivery: Delivery | None = None
    digest_at: float | None = None
    digested: list[str] = []  # checksums of the topics that digests have covered

    def record_success(self, now: float, is_ready: bool, daemon_period: float | None) -> None:
        condition = Condition.FILTERING if is_ready else Condition.LEARNING
        if condition != self.condition or self.is_overdue(self.tried_at, now):
            self.condition, self.since = condition, now
        if self.last_error and self.last_error.resolved_at is None:
            self.last_error.resolved_at = now
        self.digest_at = min(self.digest_at or now, now)
        self.locked_out_since, self.deaths = None, 0
        self._record_attempt(now, daemon_period)

    def record_failure(self, now: float, error: ImapspamError, daemon_period: float | None) -> None:
        if self.condition != Condition.FAILING:
            self.condition, self.since = Condition.FAILING, now
        self.last_error = Failure(now, pack(error.message), isinstance(error, LoginRefusedError))
        self._record_attempt(now, daemon_period)

    def record_unfinished_pass(self) -> None:
        """Needs the account's lock, which proves that a pass that has begun is dead."""
        if self.began_at:
            self.deaths += 1
            error = ImapspamError(
                Phrase(
                    "a pass began and never ended; check that nothing kills it, "
                    "and that the machine has memory to spare"
                )
            )
            self.record_failure(self.began_at, error, self.daemon_period)

    def is_locked_out_for_long(self, now: float) -> bool:
        """Notes that another process holds the account. After an hour, that one must be stuck."""
        self.locked_out_since = min(self.locked_out_since or now, now)
        return now - self.locked_out_since >= HOUR

    def is_overdue(self, last_pass: float | None, now: float) -> bool:
        """One pass may be missed. A last pass in the future means that the clock was set back."""
        period = self.daemon_period or self._usual_pause()
        return last_pass is None or abs(now - last_pass) > 2 * period + GRACE_SECONDS

    def is_news(self, standing: str, now: float) -> bool:
        """Whether to say something that lasts, and notes it if so: on a change, and once a day."""
        standing = re.sub(r"\d+", "", ascii(standing))  # servers put timings in their errors
        if standing == self.said and 0 <= now - self.said_at < DAY:
            return False
        self.said, self.said_at = standing, now
        return True

    def trouble_to_announce(self) -> str:
        """Names what the user should have been notified of by now. Empty means that all is well."""
        if self.condition != Condition.FAILING or not self.last_error:
            return ""
        if self.last_error.is_refusal:
            return "refusal"
        latest = self.last_error.time
        started = min(self.since or latest, self.locked_out_since or latest)
        return self.notified or ("failure" if latest - started >= HOUR else "")

    def is_digest_due(self, now: float) -> bool:
        return self.condition != Condition.FAILING and now - (self.digest_at or now) >= WEEK

    def _record_attempt(self, now: float, daemon_period: float | None) -> None:
        if self.tried_at and not (daemon_period or self.daemon_period):
            self.last_pause = now - self.tried_at
            pauses = [
                pause
                for pause in (*self.longest_pauses, Pause(self.last_pause, now))
                if pause.seconds <= LONGEST_USUAL_PAUSE
                and now - pause.ended_at < PAUSES_KEPT_SECONDS
            ]
            self.longest_pauses = sorted(pauses, reverse=True)[:PAUSES_KEPT]
        self.began_at, self.tried_at, self.daemon_period = None, now, daemon_period

    def _usual_pause(self) -> float:
        """We cannot see cron's schedule, which may skip nights or weekends, so we learn it.

        A pause is usual once it has happened twice, since a single long one may be an outage.
        The very last one also counts, since it may be the start of a new schedule.
        """
        repeated = self.longest_pauses[1].seconds if len(self.longest_pauses) > 1 else 0
        new = self.last_pause if self.last_pause <= LONGEST_NEW_PAUSE else 0
        return max(ASSUMED_PAUSE, repeated, new)


class HealthFile:
    """Keeps an account's health outside its database, since that may be what is failing.

    It lies beside the database or, while that place cannot be written, in the home folder.
    """

    def __init__(self, database: Path) -> None:
        self._database = database
        self._path = database.with_suffix(".health")
        name = f".imapspam-{crc32(os.fsencode(database)):08x}.health"
        self._spare = Path(os.path.expanduser("~"), name)
        self.unsaved = b""  # the only copy, while neither file can be written

    def read(self) -> Health:
        """Counts a pass that was killed as a failure, before any later pass has recorded it."""
        health = self._newest_copy()
        if health.began_at:
            with suppress(ImapspamError), locked(self._database, wait=0):
                health = self._newest_copy()  # the pass may have ended meanwhile
                health.record_unfinished_pass()
        return health

    @contextmanager
    def editing(self) -> Iterator[Health]:
        health = self._newest_copy()
        before = msgspec.json.encode(health)
        yield health
        if msgspec.json.encode(health) != before:
            health.revision += 1
            self._write(msgspec.json.encode(health).ljust(RESERVED_BYTES))

    def _newest_copy(self) -> Health:
        copies = [_decode(data) for data in (_load(self._path), _load(self._spare), self.unsaved)]
        return max(copies, key=lambda health: health.revision)

    def _write(self, data: bytes) -> None:
        self.unsaved = data
        with suppress(OSError):
            try:
                _overwrite(self._path, data)
            except OSError:
                _overwrite(self._spare, data)
            else:
                self._spare.unlink(missing_ok=True)
            self.unsaved = b""


def _load(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _decode(data: bytes) -> Health:
    """A missing or damaged file counts as a fresh start, which the next pass puts right."""
    try:
        return msgspec.json.decode(data, type=Health)
    except (msgspec.DecodeError, UnicodeError):
        return Health()


def _overwrite(path: Path, data: bytes) -> None:
    private.make_folder(path.parent)
    path.touch(mode=0o600)
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
