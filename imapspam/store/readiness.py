"""Whether the model has learned enough to be trusted with moving mail."""

from imapspam.scoring.verdict import Totals
from imapspam.store.database import Database

MIN_HAM, MIN_SPAM = 40, 10


def read_totals(database: Database) -> Totals:
    return Totals(*database.note("totals", ()))


def missing_lessons(totals: Totals) -> str:
    """Empty once the model is ready."""
    needs = []
    if totals.spam < MIN_SPAM:
        needs.append(f"{MIN_SPAM - totals.spam} more spam (drag some into Junk)")
    if totals.ham < MIN_HAM:
        needs.append(f"{MIN_HAM - totals.ham} more good messages (read and keep your mail)")
    return f"not moving mail yet: needs {' and '.join(needs)}" if needs else ""
