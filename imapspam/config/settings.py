"""The settings: their types and defaults."""

import re
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from imapspam.config.places import SECRETS
from imapspam.errors import UsageError
from imapspam.language import Phrase
from imapspam.providers import OAuthProvider, Security
from imapspam.scoring.verdict import Method

TLS_PORT, STARTTLS_PORT = 993, 143

# The phrase in a setting's type completes the sentence "... must be".
Text = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]*\Z"), Phrase("one line of text in quotes")]
_COMMAND = Phrase("a command line, or a list of arguments")
Command = Annotated[str | list[str], _COMMAND]
Threshold = Annotated[float | None, Phrase("a number")]
Senders = Annotated[
    list[str], Phrase('a list of addresses and domains, such as ["a@example.com", "example.org"]')
]


class Filter(Struct):
    method: Annotated[Method, Phrase("weighted, graham, joint or bayes")] = "weighted"
    threshold: Threshold = None
    settle_days: Annotated[float, Meta(ge=0, le=365), Phrase("a number from 0 to 365")] = 3
    allow: Senders = []
    block: Senders = []


class OAuth(Struct):
    provider: Annotated[OAuthProvider, Phrase("microsoft or google")]
    client_id: Text
    client_secret: Text = ""
    token_file: Text = ""
    token_url: Text = ""
    sign_in_url: Text = ""
    scope: Text = ""


class Account(Struct):
    username: Text
    name: Text = ""
    host: Text = ""
    port: Annotated[int, Meta(ge=1, le=65535), Phrase("a number from 1 to 65535")] = 0
    security: Annotated[Security | None, Phrase("tls, starttls or none")] = None
    ca_file: Text = ""
    password_env: Text = ""
    password_command: Command = ""
    password_file: Text = ""
    token_command: Command = ""
    oauth: OAuth | None = None
    junk_folder: Text = ""
    trash_folder: Text = ""
    sent_folder: Text = ""
    drafts_folder: Text = ""
    archive_folder: Text = ""
    unsure_folder: Text = ""
    watch_folders: Annotated[
        list[Annotated[str, Meta(pattern=r"^[^\x00-\x1f]+\Z")]],
        Phrase('a list of folder names, such as ["Shops", "Lists/News"]'),
    ] = []
    # These refine the settings that all accounts share. Read them through `Config`.
    allow: Senders = []
    block: Senders = []
    threshold: Threshold = None
    notify_command: Annotated[str | list[str] | None, _COMMAND] = None

    @property
    def named_folders(self) -> dict[str, str]:
        """The folders that the user named, by role. If two roles share one, the later holds."""
        roles = ("archive", "drafts", "sent", "trash", "junk")
        return {role: name for role in roles if (name := getattr(self, f"{role}_folder"))}

    @property
    def secret_file(self) -> str:
        """The file that holds the password or the tokens, if there is one."""
        return self.oauth.token_file if self.oauth else self.password_file

    def has_address(self, address: str) -> bool:
        """Whether this is the main address. A user name without a domain takes the server's."""
        name, _, domain = address.partition("@")
        is_at_server = f".{self.host}".lower().endswith(f".{domain}")
        return self.username.lower() == address or (self.username.lower() == name and is_at_server)

    def keep_secret_in(self, file: str) -> None:
        if self.oauth:
            self.oauth.token_file = file
        else:
            self.password_file = file

    @property
    def mailbox(self) -> str:
        """What a database notes to tell whose mail it learned from."""
        return f"{self.username} {self.host}".lower()


class Config(Struct):
    state_dir: Text = ""
    poll_seconds: Annotated[
        float, Meta(gt=0, le=86400), Phrase("a number above 0, up to 86400")
    ] = 60
    notify_command: Command = ""
    filter: Filter = msgspec.field(default_factory=Filter)
    accounts: Annotated[list[Account], Phrase("tables headed [[accounts]]")] = []

    def filter_for(self, account: Account | None) -> Filter:
        """Returns the shared filter settings with the account's own laid over them."""
        shared = self.filter
        if account is None:
            return shared
        return msgspec.structs.replace(
            shared,
            threshold=shared.threshold if account.threshold is None else account.threshold,
            allow=_without(shared.allow, account.block) + account.allow,
            block=_without(shared.block, account.allow) + account.block,
        )

    def notify_command_for(self, account: Account) -> Command:
        """An account's own command replaces the shared one, even if it is empty."""
        return self.notify_command if account.notify_command is None else account.notify_command

    def database(self, account: Account | None) -> Path:
        return self.state_dir / database_name(account)

    def default_secret_file(self, account: Account) -> str:
        return str(Path(self.state_dir, SECRETS, file_name(account.name)))


class SettingError(UsageError):
    """A mistake in one setting. `init` uses the key to ask that question again."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


CREDENTIAL_KEYS = ("password_env", "password_command", "password_file", "token_command", "oauth")


def bare_entry(entry: str) -> str:
    """Returns an entry of `allow` or `block` without the marks that may lead a domain."""
    return entry.lstrip("*@.")


def _without(entries: list[str], overruled: list[str]) -> list[str]:
    bare = set(map(bare_entry, overruled))
    return [entry for entry in entries if bare_entry(entry) not in bare]


def file_name(account_name: str) -> str:
    return re.sub(r"[^\w.@+-]", lambda unsafe: f"%{ord(unsafe[0]):02X}", account_name)


def database_name(account: Account | None) -> Path:
    if account is None:
        return Path("default.sqlite3")
    return Path("accounts", f"{file_name(account.name)}.sqlite3")
