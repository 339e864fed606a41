"""The settings: their types, defaults and checks."""

import ipaddress
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from imapspam.errors import UsageError
from imapspam.providers import OAuthProvider, Security, provider_for
from imapspam.scoring.verdict import Method
from imapspam.text.charsets import to_text

MAX_CONFIG_BYTES = 1 << 20

# A setting's description completes the sentence "... must be".
Text = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]*\Z", description="one line of text in quotes")]
Command = Annotated[str | list[str], Meta(description="a command line, or a list of arguments")]
Senders = Annotated[
    list[Annotated[str, Meta(pattern=r"^\s*([^\s@<>,*]*@|\*[@.])?[^\s@<>,*]+\s*$")]],
    Meta(description='a list of addresses and domains, such as ["a@example.com", "example.org"]'),
]


class Filter(Struct):
    method: Annotated[Method, Meta(description="weighted, graham, joint or bayes")] = "weighted"
    threshold: Annotated[float | None, Meta(description="a number")] = None
    settle_days: Annotated[float, Meta(ge=0, le=365, description="a number from 0 to 365")] = 3
    allow: Senders = []
    block: Senders = []


class OAuth(Struct):
    provider: Annotated[OAuthProvider, Meta(description="microsoft or google")]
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
    port: Annotated[int, Meta(ge=1, le=65535, description="a number from 1 to 65535")] = 0
    security: Annotated[Security | None, Meta(description="tls, starttls or none")] = None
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

    @property
    def named_folders(self) -> dict[str, str]:
        """By role. If two roles name one folder, the later one holds."""
        roles = ("archive", "drafts", "sent", "trash", "junk")
        return {role: name for role in roles if (name := getattr(self, f"{role}_folder"))}


class Config(Struct):
    state_dir: Text = ""
    poll_seconds: Annotated[
        float, Meta(gt=0, le=86400, description="a number above 0, up to 86400")
    ] = 60
    notify_command: Command = ""
    filter: Filter = msgspec.field(default_factory=Filter)
    accounts: Annotated[list[Account], Meta(description="tables headed [[accounts]]")] = []

    def database(self, account: Account | None) -> Path:
        if account is None:
            return Path(self.state_dir, "default.sqlite3")
        return Path(self.state_dir, "accounts", f"{file_name(account.name)}.sqlite3")


CREDENTIAL_KEYS = ("password_env", "password_command", "password_file", "token_command", "oauth")
_CASELESS_KEYS = ("method", "security", "provider")
_TABLES: dict[str, type[Struct]] = {"filter": Filter, "accounts": Account, "oauth": OAuth}
_Table = TypeVar("_Table", bound=Struct)


def default_path() -> Path:
    from platformdirs import user_config_path

    return user_config_path("imapspam", appauthor=False) / "config.toml"


def file_name(account_name: str) -> str:
    return re.sub(r"[^\w.@+-]", lambda unsafe: f"%{ord(unsafe[0]):02X}", account_name)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def load(path: Path) -> Config:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise UsageError(f"{path} is over 1 MB, so it is no config; check --config")
        settings = tomllib.loads(re.sub(r"\r+\n?", "\n", to_text(data, "utf-8")))
    except FileNotFoundError:
        raise UsageError(f"there is no config at {path}; run `imapspam init` to make one") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; check --config") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}; text goes in straight quotes, "
            "and Windows paths in single ones"
        ) from None
    return from_settings(settings, path)


def from_settings(settings: dict[str, Any], path: Path) -> Config:
    """Check `settings` and fill in defaults. Relative paths start at the config's folder."""
    try:
        config = _convert(settings, Config, "")
        _complete(config, path.absolute().parent)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return config


def _convert(table: Any, kind: type[_Table], prefix: str) -> _Table:
    if not isinstance(table, dict):
        raise UsageError(f"{prefix.rstrip('.')} must be a table of settings")
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    values: dict[str, Any] = {}
    for written, value in table.items():
        key = written.lower()
        if key not in fields:
            raise UsageError(f"unknown setting {prefix}{written}; allowed: {', '.join(fields)}")
        if key == "accounts" and isinstance(value, list):
            values[key] = [
                _convert(item, Account, f"{key}[{n}].") for n, item in enumerate(value, 1)
            ]
        elif key in _TABLES and key != "accounts":
            values[key] = _convert(value, _TABLES[key], f"{prefix}{key}.")
        else:
            value = value.strip() if isinstance(value, str) else value
            value = value.lower() if isinstance(value, str) and key in _CASELESS_KEYS else value
            try:
                values[key] = msgspec.convert(value, fields[key].type, strict=False)
            except msgspec.ValidationError:
                allowed = get_args(fields[key].type)[1].description
                raise UsageError(f"{prefix}{key} must be {allowed}") from None
    for key, field in fields.items():
        if field.required and not values.get(key):
            raise UsageError(f"{prefix}{key} is missing; add it")
    return kind(**values)


def _complete(config: Config, folder: Path) -> None:
    if not config.state_dir:
        from platformdirs import user_data_dir

        config.state_dir = user_data_dir("imapspam", appauthor=False)
    config.state_dir = _resolved(config.state_dir, folder)
    check_threshold(config.filter)
    names = set()
    for number, account in enumerate(config.accounts, 1):
        key = f"accounts[{number}]"
        _complete_account(account, key, folder)
        if account.name.lower() in names:
            raise UsageError(f"{key}.name repeats {account.name}; give each account its own")
        names.add(account.name.lower())


def check_threshold(settings: Filter) -> None:
    highest, meaning = (10, "margin") if settings.method == "weighted" else (1, "probability")
    if settings.threshold is not None and not 0 < settings.threshold < highest:
        raise UsageError(
            f"filter.threshold must be a {meaning} between 0 and {highest} for {settings.method}"
        )


def _complete_account(account: Account, key: str, folder: Path) -> None:
    account.name = account.name or account.username
    known = provider_for(account.username)
    if known and account.host in ("", known.host):
        account.host = known.host
        account.security = account.security or known.security
        account.port = account.port or (known.port if account.security == known.security else 0)
    if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F:]+:[0-9a-fA-F:]*:[0-9a-fA-F.]*|::1", account.host):
        raise UsageError(f"{key}.host must be your IMAP server's name alone, like imap.example.com")
    account.security = account.security or ("starttls" if account.port == 143 else "tls")
    account.port = account.port or (993 if account.security == "tls" else 143)
    if account.security == "none" and not is_loopback(account.host):
        raise UsageError(f"{key}.security may be none only on loopback; use tls or starttls")
    sources = [source for source in CREDENTIAL_KEYS if getattr(account, source)]
    if len(sources) > 1:
        raise UsageError(f"{key} sets both {sources[0]} and {sources[1]}; keep one")
    account.ca_file = _resolved(account.ca_file, folder)
    account.password_file = _resolved(account.password_file, folder)
    if account.oauth:
        account.oauth.token_file = _resolved(account.oauth.token_file, folder)
        for name in ("token_url", "sign_in_url"):
            url = urlsplit(getattr(account.oauth, name) or "https://")
            if url.scheme != "https" and not is_loopback(url.hostname or ""):
                raise UsageError(f"{key}.oauth.{name} must start with https://")


def _resolved(path: str, folder: Path) -> str:
    return str(folder / Path(path).expanduser()) if path else ""
