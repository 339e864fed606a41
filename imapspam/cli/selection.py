"""Which config and which accounts a command works on."""

from functools import cached_property
from pathlib import Path

import click

from imapspam import config
from imapspam.config import Account, Config
from imapspam.errors import UsageError

PATH = click.Path(path_type=Path, readable=False)  # our own errors name the remedy
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class Selection:
    def __init__(self, path: Path | None, account_name: str | None) -> None:
        self._given_path = path
        self.account_name = account_name

    @cached_property
    def path(self) -> Path:
        return (self._given_path or config.default_path()).expanduser().absolute()

    @cached_property
    def config(self) -> Config:
        """The defaults, if no config was named and there is none."""
        if self._given_path or self.path.exists():
            return config.load(self.path)
        return config.from_settings({}, self.path)

    def accounts(self) -> list[Account]:
        accounts = self.config.accounts
        if not accounts and self.path.exists():
            raise UsageError(f"{self.path} has no account; add an [[accounts]] table")
        if not accounts:
            raise UsageError(f"there is no config at {self.path}; run `imapspam init` to make one")
        if self.account_name is None:
            return accounts
        named = [
            account for account in accounts if account.name.lower() == self.account_name.lower()
        ]
        if not named:
            raise UsageError(
                f"{self.path} has no account {self.account_name}; use one of: {self._names()}"
            )
        return named

    def account(self) -> Account:
        first, *others = self.accounts()
        if others:
            raise UsageError(f"put --account NAME before the command, with one of: {self._names()}")
        return first

    def optional_account(self) -> Account | None:
        return self.account() if self.config.accounts or self.account_name else None

    def database(self) -> Path:
        return self.config.database(self.optional_account())

    def _names(self) -> str:
        return ", ".join(account.name for account in self.config.accounts)
