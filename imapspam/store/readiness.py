"""What can be known of the model without loading it, such as whether it may move mail yet."""

from typing import NamedTuple

from imapspam.language import Phrase
from imapspam.scoring.verdict import Calibration, Totals
from imapspam.store.database import Database, Note
from imapspam.text.provenance import ANY_SERVER

MIN_HAM, MIN_SPAM = 40, 10

TOTALS = Note("totals", Totals, Totals())
CALIBRATION = Note("calibration", Calibration, Calibration())
OWN_SERVERS: Note[tuple[str, ...]] = Note("own_servers", tuple[str, ...], (ANY_SERVER,))


class Threshold(NamedTuple):
    value: float
    one_in: int  # about one in this many good messages would score higher


def read_totals(database: Database) -> Totals:
    return TOTALS.read(database)


def read_threshold(database: Database, setting: float | None) -> Threshold | None:
    """Returns the threshold in force for `weighted`, or None before any good mail is learned."""
    calibration = CALIBRATION.read(database)
    value = calibration.threshold(setting)
    return Threshold(value, calibration.one_in(value)) if calibration.good_lessons else None


def missing_lessons(totals: Totals) -> str:
    """Says what the model still needs, and is empty once the model is ready."""
    spam = Phrase("{count} more spam (drag some into Junk)", count=MIN_SPAM - totals.spam)
    good = Phrase(
        "{count} more good messages (read and keep your mail)", count=MIN_HAM - totals.ham
    )
    if totals.spam < MIN_SPAM and totals.ham < MIN_HAM:
        return Phrase(
            "scores are not moving mail yet, only your drags are: needs {spam} and {good}",
            spam=spam,
            good=good,
        )
    if totals.spam < MIN_SPAM or totals.ham < MIN_HAM:
        needed = spam if totals.spam < MIN_SPAM else good
        return Phrase(
            "scores are not moving mail yet, only your drags are: needs {lessons}", lessons=needed
        )
    return ""
