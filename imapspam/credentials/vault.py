"""Keeps a secret in an owner-only file or, given no file, in the system keyring."""

import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from imapspam import private
from imapspam.config import Account
from imapspam.errors import CredentialError
from imapspam.text.charsets import to_text

MAX_SECRET_BYTES = 1 << 16
# A locked keyring prompts and waits for ever, which is of use only if somebody is there.
ATTENDED_SECONDS, UNATTENDED_SECONDS = 120, 4


def first_line(text: str) -> str:
    return next((line for line in text.replace("\r", "\n").split("\n") if line.strip()), "")


def secret_in(data: bytes) -> str:
    return first_line(to_text(data, "utf-8"))


def read(account: Account, file: str) -> str:
    try:
        if file:
            with Path(file).open("rb") as opened:
                secret = secret_in(opened.read(MAX_SECRET_BYTES))
        else:
            secret = _in_keyring(lambda keyring: keyring.get_password(*_entry(account)))
    except OSError as error:
        raise CredentialError(
            f"cannot read {file}: {error.strerror}; run `imapspam login`"
        ) from None
    if not secret:
        place = file or "the keyring"
        raise CredentialError(
            f"{place} holds no secret for {account.username}; run `imapspam login`"
        )
    return secret


def write(account: Account, file: str, secret: str) -> None:
    if file:
        try:
            private.write_text(Path(file), secret + "\n")
        except OSError as error:
            raise CredentialError(
                f"cannot write {file}: {error.strerror}; check its folder"
            ) from None
        return

    def store(keyring: Any) -> str | None:
        keyring.set_password(*_entry(account), secret)
        stored: str | None = keyring.get_password(*_entry(account))
        return stored

    if _in_keyring(store) != secret:  # some backends discard writes silently
        raise _unusable("did not keep the secret")


def keyring_works() -> bool:
    try:
        return bool(_in_keyring(lambda keyring: str(keyring.get_keyring().priority >= 1)) == "True")
    except CredentialError:
        return False


def _entry(account: Account) -> tuple[str, str]:
    return f"imapspam:{account.host}", account.username


def _in_keyring(action: Callable[[Any], str | None]) -> str:
    results: list[str | Exception] = []

    def attempt() -> None:
        try:
            results.append(action(keyring) or "")
        except Exception as error:  # backends raise anything, down to a bare RuntimeError
            results.append(error)

    import keyring

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(ATTENDED_SECONDS if sys.stdin and sys.stdin.isatty() else UNATTENDED_SECONDS)
    if not results:
        raise _unusable("is locked or does not answer")
    if isinstance(results[0], Exception):
        raise _unusable(f"is not available here ({type(results[0]).__name__})")
    return results[0]


def _unusable(problem: str) -> CredentialError:
    return CredentialError(
        f"the keyring {problem}; set password_file, password_command or password_env "
        "(for OAuth, token_file) in the config"
    )
