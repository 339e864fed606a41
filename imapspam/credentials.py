"""The secret that signs an account in: from a command, a variable, a file or the keyring."""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import webencodings

from imapspam import private
from imapspam.config import Account, OAuth
from imapspam.errors import CredentialError
from imapspam.language import Phrase

COMMAND_SECONDS = 30
EXPIRY_MARGIN_SECONDS = 120  # a token is renewed this long before it expires
MAX_SECRET_BYTES = 1 << 16
# A locked keyring prompts and waits for ever, which is of use only if somebody is there.
ATTENDED_SECONDS, UNATTENDED_SECONDS = 120, 4
# Windows' keyring takes 1,280 characters an entry, and Microsoft's tokens are longer. Such a
# secret goes into several entries, and the account's own entry holds an index of them.
MAX_ENTRY_LENGTH = 1000
_INDEX = re.compile(r"imapspam-parts( [0-9a-f]+)+")

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Credential:
    secret: str = field(repr=False)
    is_token: bool = False
    expires_at: float | None = None  # where that is known

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at < time.time()


class Tokens(msgspec.Struct, omit_defaults=True):
    """What an OAuth2 service grants, as it is stored."""

    refresh_token: str
    access_token: str = ""
    expires_at: float = 0


def read_credential(account: Account) -> Credential:
    if account.oauth:
        return _access_token(account, account.oauth)
    if account.token_command:
        return Credential(_output("token_command", account.token_command), is_token=True)
    if account.password_command:
        return Credential(_output("password_command", account.password_command))
    if account.password_env:
        if not (password := first_line(os.environ.get(account.password_env, ""))):
            raise CredentialError(
                Phrase(
                    "the variable {name} (password_env) is not set; "
                    "set it where imapspam runs, or use password_file",
                    name=account.password_env,
                )
            )
        return Credential(password)
    return Credential(_read_secret(account))


def first_line(text: str) -> str:
    return next((line for line in text.replace("\r", "\n").split("\n") if line.strip()), "")


def secret_in(data: bytes, source: str) -> str:
    """Reads the first line by its byte order mark, or else as UTF-8. A guess could be wrong."""
    text, _ = webencodings.decode(data, "utf-8")
    secret = first_line(text)
    if "\N{REPLACEMENT CHARACTER}" in secret or "\0" in secret:
        raise CredentialError(
            Phrase("the secret from {source} is not UTF-8 text; save it as UTF-8", source=source)
        )
    return secret


def place_of_secret(account: Account) -> str:
    return account.secret_file or Phrase("the keyring")


def write_secret(account: Account, secret: str) -> None:
    if account.secret_file:
        _write_file(account.secret_file, secret)
    elif not _in_keyring(lambda keyring: _Entry(keyring, account).write(secret)):
        raise _unusable(Phrase("the keyring did not keep the secret"))


def save_tokens(account: Account, tokens: Tokens) -> None:
    # Room in a keyring is scarce, so it gets only the token that cannot be fetched again.
    kept = tokens if account.secret_file else Tokens(tokens.refresh_token)
    write_secret(account, msgspec.json.encode(kept).decode())


def keyring_works() -> bool:
    try:
        # The library recommends the backends whose priority is at least 1.
        return _in_keyring(lambda keyring: bool(keyring.get_keyring().priority >= 1))
    except CredentialError:
        return False


def _access_token(account: Account, settings: OAuth) -> Credential:
    try:
        tokens = msgspec.json.decode(_read_secret(account), type=Tokens)
    except msgspec.DecodeError:
        raise CredentialError(
            Phrase("the stored secret is no OAuth token; run `imapspam login`")
        ) from None
    if tokens.expires_at < time.time() + EXPIRY_MARGIN_SECONDS:
        from imapspam.oauth import refresh  # the HTTP libraries are slow to load

        tokens = Tokens(*refresh(account, settings, tokens.refresh_token))
        save_tokens(account, tokens)
    expires_at = tokens.expires_at - EXPIRY_MARGIN_SECONDS
    return Credential(tokens.access_token, is_token=True, expires_at=expires_at)


def _output(key: str, command: str | list[str]) -> str:
    try:
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            stdin=subprocess.DEVNULL,
            capture_output=True,  # never shown: either stream may hold the secret
            timeout=COMMAND_SECONDS,
        )
    except subprocess.TimeoutExpired:
        problem = Phrase(
            "{key} gave no answer in {seconds} seconds", key=key, seconds=COMMAND_SECONDS
        )
    except OSError as error:
        problem = Phrase("{key} could not start ({cause})", key=key, cause=error.strerror)
    else:
        if done.returncode:
            problem = Phrase("{key} exited with status {status}", key=key, status=done.returncode)
        elif secret := secret_in(done.stdout, key):
            return secret
        else:
            problem = Phrase("{key} printed nothing", key=key)
    raise CredentialError(
        Phrase("{problem}; check that it prints the secret without a terminal", problem=problem)
    )


def _read_secret(account: Account) -> str:
    if account.secret_file:
        secret = _read_file(account.secret_file)
    else:
        secret = _in_keyring(lambda keyring: _Entry(keyring, account).read())
    if not secret:
        raise CredentialError(
            Phrase(
                "{place} holds no secret for {user}; run `imapspam login`",
                place=place_of_secret(account),
                user=account.username,
            )
        )
    return secret


def _read_file(file: str) -> str:
    try:
        with open(file, "rb") as opened:
            return secret_in(opened.read(MAX_SECRET_BYTES), file)
    except OSError as error:
        raise CredentialError(
            Phrase(
                "cannot read {path}: {cause}; run `imapspam login`", path=file, cause=error.strerror
            )
        ) from None


def _write_file(file: str, secret: str) -> None:
    try:
        private.write_text(Path(file), secret + "\n")
    except OSError as error:
        raise CredentialError(
            Phrase(
                "cannot write {path}: {cause}; check its folder", path=file, cause=error.strerror
            )
        ) from None


class _Entry:
    """One account's secret in the keyring."""

    def __init__(self, keyring: Any, account: Account) -> None:
        self._keyring, self._user = keyring, account.username
        self._service = f"imapspam:{account.host}"

    def read(self) -> str:
        stored = self._get(self._service)
        parts = [self._get(service) for service in self._parts_in(stored)]
        return "".join(parts) if parts else stored

    def write(self, secret: str) -> bool:
        """Returns whether it was kept, since some backends discard writes silently.

        The index is written last, so a crash leaves the old secret whole.
        """
        old_parts = self._parts_in(self._get(self._service))
        stored = secret
        if len(secret) > MAX_ENTRY_LENGTH:
            stored = "imapspam-parts"
            for start in range(0, len(secret), MAX_ENTRY_LENGTH):
                name, part = os.urandom(4).hex(), secret[start : start + MAX_ENTRY_LENGTH]
                self._keyring.set_password(f"{self._service}:{name}", self._user, part)
                stored += f" {name}"
        self._keyring.set_password(self._service, self._user, stored)
        for service in old_parts:
            with suppress(Exception):  # a leftover part does no harm
                self._keyring.delete_password(service, self._user)
        return self.read() == secret

    def _get(self, service: str) -> str:
        return self._keyring.get_password(service, self._user) or ""

    def _parts_in(self, stored: str) -> list[str]:
        names = stored.split()[1:] if _INDEX.fullmatch(stored) else []
        return [f"{self._service}:{name}" for name in names]


def _in_keyring(action: Callable[[Any], _Result]) -> _Result:
    import keyring  # slow to load, and of no use under cron

    results: list[_Result | Exception] = []

    def attempt() -> None:
        try:
            results.append(action(keyring))
        except Exception as error:  # backends raise anything, down to a bare RuntimeError
            results.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(ATTENDED_SECONDS if sys.stdin and sys.stdin.isatty() else UNATTENDED_SECONDS)
    if not results:
        raise _unusable(Phrase("the keyring is locked or does not answer"))
    result = results[0]
    if isinstance(result, Exception):
        cause = type(result).__name__
        raise _unusable(Phrase("the keyring is not available here ({cause})", cause=cause))
    return result


def _unusable(problem: Phrase) -> CredentialError:
    remedy = Phrase(
        "run `imapspam login --to-file`, or set password_file, password_command or password_env"
    )
    return CredentialError(Phrase("{problem}; {remedy}", problem=problem, remedy=remedy))
