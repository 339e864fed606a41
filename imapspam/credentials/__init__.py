"""Getting the secret that signs an account in."""

import os
from dataclasses import dataclass, field

from imapspam.config import Account
from imapspam.credentials import vault
from imapspam.errors import CredentialError

COMMAND_SECONDS = 30


@dataclass(frozen=True)
class Credential:
    secret: str = field(repr=False)
    is_token: bool = False


def read_credential(account: Account) -> Credential:
    if account.oauth:
        from imapspam.credentials.oauth import access_token

        return Credential(access_token(account, account.oauth), is_token=True)
    if account.token_command:
        return Credential(_output("token_command", account.token_command), is_token=True)
    if account.password_command:
        return Credential(_output("password_command", account.password_command))
    if account.password_env:
        if not (password := vault.first_line(os.environ.get(account.password_env, ""))):
            raise CredentialError(
                f"the variable {account.password_env} (password_env) is not set; "
                "set it where imapspam runs, or use password_file"
            )
        return Credential(password)
    return Credential(vault.read(account, account.password_file))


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
        problem = f"gave no answer in {COMMAND_SECONDS} seconds"
    except OSError as error:
        problem = f"could not start ({error.strerror})"
    else:
        if done.returncode == 0 and (secret := vault.secret_in(done.stdout)):
            return secret
        problem = f"exited with status {done.returncode}" if done.returncode else "printed nothing"
    raise CredentialError(f"{key} {problem}; check that it prints the secret without a terminal")
