"""Which config and which accounts a command works on."""

import os
import shlex
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import click

from imapspam import config
from imapspam.config import Account, Config, places
from imapspam.errors import ImapspamError, UsageError
from imapspam.language import Phrase

PATH = click.Path(path_type=Path, readable=False)  # our own errors name the remedy
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class Selection:
    def __init__(self, path: Path | None, account_name: str | None) -> None:
        self._given_path = path
        self.account_name = account_name

    @cached_property
    def path(self) -> Path:
        return Path(os.path.expanduser(self._given_path or config.default_path())).absolute()

    @cached_property
    def config(self) -> Config:
        """The checked config, or the defaults if none was named and there is none."""
        if not self._given_path and not self.path.exists():
            return config.from_settings({}, self.path)
        settings = config.read_settings(self.path)
        loaded = config.from_settings(settings, self.path)
        if "state_dir" not in settings:
            places.remember_state(self.path, Path(loaded.state_dir))
        are_new = (not loaded.database(account).exists() for account in loaded.accounts)
        if loaded.database(None).exists() and any(are_new):
            from imapspam.store.backup import adopt_default

            with suppress(ImapspamError):  # a damaged or busy file must not stop the accounts
                adopt_default(loaded)
        return loaded

    def accounts(self) -> list[Account]:
        accounts = self.config.accounts
        if not accounts and self.path.exists():
            raise UsageError(
                Phrase("{path} has no account; run `imapspam init` to add one", path=self.path)
            )
        if not accounts:
            raise config.missing(self.path)
        if self.account_name is None:
            return accounts
        named = [
            account for account in accounts if account.name.lower() == self.account_name.lower()
        ]
        if not named:
            raise UsageError(
                Phrase(
                    "{path} has no account {name}; use one of: {names}",
                    path=self.path,
                    name=self.account_name,
                    names=self._names(),
                )
            )
        return named

    def account(self) -> Account:
        first, *others = self.accounts()
        if others:
            raise UsageError(
                Phrase(
                    "put --account NAME before the command, with one of: {names}",
                    names=self._names(),
                )
            )
        return first

    def optional_account(self) -> Account | None:
        return self.account() if self.config.accounts or self.account_name else None

    def database(self) -> Path:
        return self.config.database(self.optional_account())

    def command_line(self) -> str:
        """Returns how the user calls us with this config."""
        usual = Path(os.environ.get("IMAPSPAM_CONFIG") or config.default_path())
        if self.path == usual:
            return "imapspam"
        return shlex.join(["imapspam", "--config", str(self.path)])

    def _names(self) -> str:
        return ", ".join(account.name for account in self.config.accounts)
