"""Getting the secret that signs an account in."""

import os
import time
from dataclasses import dataclass, field

from imapspam.config import Account
from imapspam.credentials.vault import first_line, read_secret, secret_in
from imapspam.errors import CredentialError
from imapspam.language import Phrase

COMMAND_SECONDS = 30


@dataclass(frozen=True)
class Credential:
    secret: str = field(repr=False)
    is_token: bool = False
    expires_at: float | None = None  # where that is known

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at < time.time()


def read_credential(account: Account) -> Credential:
    if account.oauth:
        from imapspam.credentials.oauth import access_token

        token, expires_at = access_token(account, account.oauth)
        return Credential(token, is_token=True, expires_at=expires_at)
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
    return Credential(read_secret(account))


def _output(key: str, command: str | list[str]) -> str:
    import subprocess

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
