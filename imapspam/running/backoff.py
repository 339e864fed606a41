"""Keeps us from repeating a refused login, across runs, until the credential changes."""

import hashlib
import os
import time
from collections.abc import Callable
from typing import TypeVar

from imapspam.config import Account
from imapspam.credentials import Credential, read_credential
from imapspam.errors import LoginRefusedError
from imapspam.store.database import Database

FIRST_WAIT, LONGEST_WAIT = 15 * 60, 6 * 3600
_Session = TypeVar("_Session")


def sign_in(
    database: Database, account: Account, connect: Callable[[Account, Credential], _Session]
) -> _Session:
    # An OAuth token differs at every refresh, and the refresh itself may be what is refused.
    credential = None if account.oauth else read_credential(account)
    refusal = database.note("refusal")
    if refusal and _digest(account, credential, refusal["salt"]) != refusal["digest"]:
        refusal = None
    if refusal and 0 <= time.time() - refusal["time"] < refusal["wait"]:
        raise LoginRefusedError(refusal["message"])
    try:
        session = connect(account, credential or read_credential(account))
    except LoginRefusedError as error:
        salt = os.urandom(8).hex()
        database.set_note(
            "refusal",
            {
                "salt": salt,
                "digest": _digest(account, credential, salt),
                "time": time.time(),
                "wait": min(2 * refusal["wait"], LONGEST_WAIT) if refusal else FIRST_WAIT,
                "message": str(error),
            },
        )
        raise
    forget_refusal(database)
    return session


def forget_refusal(database: Database) -> None:
    if database.note("refusal"):
        database.set_note("refusal", None)


def _digest(account: Account, credential: Credential | None, salt: str) -> str:
    """Slow and only 24 bits long: enough to notice a change, too little to confirm a guess."""
    secret = credential.secret if credential else account.oauth
    text = f"{account.username} {account.host} {account.port} {secret}"
    return hashlib.pbkdf2_hmac(
        "sha256", text.encode(errors="replace"), salt.encode(), 50_000, 3
    ).hex()
