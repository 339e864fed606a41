"""Keeps us from repeating a refused login, across runs, until the credential changes."""

import hashlib
import os
import time
from collections.abc import Callable

from msgspec import Struct

from imapspam.config import Account
from imapspam.credentials import Credential
from imapspam.errors import LoginRefusedError
from imapspam.imap.connection import Connection
from imapspam.running.health import HOUR, MINUTE
from imapspam.running.stored_text import StoredText, pack, unpack
from imapspam.store.database import Database
from imapspam.store.notes import Note

FIRST_WAIT, LONGEST_WAIT = 15 * MINUTE, 6 * HOUR
# The digest is slow and short: enough to notice a change, too little to confirm a guess.
DIGEST_ROUNDS, DIGEST_BYTES = 50_000, 3


class Refusal(Struct):
    salt: str
    digest: str  # of the account and its secret
    time: float
    wait: float
    message: StoredText


REFUSAL: Note[Refusal | None] = Note("refusal", Refusal | None, None)


def sign_in(
    database: Database, account: Account, read_credential: Callable[[Account], Credential]
) -> Connection:
    """Connects, unless the same credential was refused too recently to try it again."""
    # An OAuth token differs at every refresh, and the refresh itself may be what is refused.
    credential = None if account.oauth else read_credential(account)
    refusal = REFUSAL.read(database)
    if refusal and _digest(account, credential, refusal.salt) != refusal.digest:
        refusal = None
    if refusal and 0 <= time.time() - refusal.time < refusal.wait:
        raise LoginRefusedError(unpack(refusal.message))
    try:
        connection = Connection(account, credential or read_credential(account))
    except LoginRefusedError as error:
        salt = os.urandom(8).hex()
        wait = min(2 * refusal.wait, LONGEST_WAIT) if refusal else FIRST_WAIT
        digest = _digest(account, credential, salt)
        REFUSAL.write(database, Refusal(salt, digest, time.time(), wait, pack(error.message)))
        raise
    forget_refusal(database)
    return connection


def forget_refusal(database: Database) -> None:
    if REFUSAL.read(database):
        REFUSAL.write(database, None)


def _digest(account: Account, credential: Credential | None, salt: str) -> str:
    secret = credential.secret if credential else account.oauth
    text = f"{account.username} {account.host} {account.port} {secret}".encode(errors="replace")
    return hashlib.pbkdf2_hmac("sha256", text, salt.encode(), DIGEST_ROUNDS, DIGEST_BYTES).hex()
