"""The settings: their types, defaults and checks."""

import ipaddress
import os
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from imapspam import places
from imapspam.errors import UsageError
from imapspam.language import Phrase
from imapspam.providers import OAuthProvider, Security, provider_for
from imapspam.scoring.verdict import Method

MAX_CONFIG_BYTES = 1 << 20
TLS_PORT, STARTTLS_PORT = 993, 143

# The phrase in a setting's type completes the sentence "... must be".
Text = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]*\Z"), Phrase("one line of text in quotes")]
Command = Annotated[str | list[str], Phrase("a command line, or a list of arguments")]
Senders = Annotated[
    list[str], Phrase('a list of addresses and domains, such as ["a@example.com", "example.org"]')
]


class Filter(Struct):
    method: Annotated[Method, Phrase("weighted, graham, joint or bayes")] = "weighted"
    threshold: Annotated[float | None, Phrase("a number")] = None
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

    @property
    def named_folders(self) -> dict[str, str]:
        """The folders that the user named, by role. If two roles share one, the later holds."""
        roles = ("archive", "drafts", "sent", "trash", "junk")
        return {role: name for role in roles if (name := getattr(self, f"{role}_folder"))}

    @property
    def secret_file(self) -> str:
        """The file that holds the password or the tokens, if there is one."""
        return self.oauth.token_file if self.oauth else self.password_file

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

    def database(self, account: Account | None) -> Path:
        return self.state_dir / _database_name(account)

    def default_secret_file(self, account: Account) -> str:
        return str(Path(self.state_dir, places.SECRETS, file_name(account.name)))


class SettingError(UsageError):
    """A mistake in one setting. `init` uses the key to ask that question again."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


CREDENTIAL_KEYS = ("password_env", "password_command", "password_file", "token_command", "oauth")
_CASELESS_KEYS = ("method", "security", "provider")
_TABLES: dict[str, type[Struct]] = {"filter": Filter, "oauth": OAuth}
_WHERE_TABLES_ARE: dict[type[Struct], str] = {
    Config: Phrase("at the top of the file, above the first heading in brackets"),
    Filter: Phrase("under the heading [filter]"),
    Account: Phrase("under the heading [[accounts]]"),
    OAuth: Phrase("under the heading [accounts.oauth]"),
}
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


def is_sender_entry(entry: str) -> bool:
    """Whether this is one address or one domain. A domain may start with @, *@, . or *."""
    mailbox, domain = r"[\w.!#$%&'+/=?^`{|}~-]+@", r"[\w-]+(\.[\w-]+)*"
    has_form = re.fullmatch(rf"({mailbox}|\*?[@.])?{domain}", entry.strip())
    # Full-width letters look right, and would never match a sender.
    return bool(has_form) and unicodedata.is_normalized("NFKC", entry.strip())


def load(path: Path) -> Config:
    return from_settings(read_settings(path), path)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
    except FileNotFoundError:
        raise missing(path) from None
    except OSError as error:
        raise UsageError(
            Phrase("cannot read {path}: {cause}; check --config", path=path, cause=error.strerror)
        ) from None
    if len(data) > MAX_CONFIG_BYTES:
        raise UsageError(
            Phrase("{path} is over 1 MB, so it is no config; check --config", path=path)
        )
    return re.sub(r"\r+\n?", "\n", _decoded(data))


def _decoded(data: bytes) -> str:
    if data.isascii():  # taken as it is: mail's 7-bit encodings would garble a command or secret
        return data.decode()
    from imapspam.text.charsets import to_text

    return to_text(data, "utf-8")


def missing(path: Path) -> UsageError:
    return UsageError(
        Phrase("there is no config at {path}; run `imapspam init` to make one", path=path)
    )


def read_settings(path: Path) -> dict[str, Any]:
    """Returns the settings as they are written, unchecked."""
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            Phrase(
                "{path} is not valid TOML: {cause}; use plain spaces and commas, put text in "
                "straight quotes, and Windows paths in single ones",
                path=path,
                cause=str(error),
            )
        ) from None


def from_settings(settings: dict[str, Any], path: Path) -> Config:
    """Checks `settings` and fills in defaults. Relative paths start at the config's folder."""
    try:
        config = _convert(settings, Config, "")
        _complete(config, path.absolute())
    except UsageError as error:
        raise UsageError(Phrase("{path}: {mistake}", path=path, mistake=error.message)) from None
    return config


def account_from(settings: dict[str, Any], folder: Path) -> Account:
    """Checks the settings of an account that is in no config yet."""
    account = _convert(settings, Account, "")
    _complete_account(account, "", folder)
    return account


def _convert(table: Any, kind: type[_Table], prefix: str) -> _Table:
    if not isinstance(table, dict):
        raise UsageError(Phrase("{name} must be a table of settings", name=prefix.rstrip(".")))
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    values: dict[str, Any] = {}
    for written, value in table.items():
        key = written.lower()
        if key not in fields:
            raise _unknown(written, kind, prefix)
        if key in values:
            raise UsageError(Phrase("{name} is set twice; keep one", name=prefix + key))
        if key == "accounts" and isinstance(value, list):
            values[key] = [
                _convert(item, Account, f"{key}[{number}].") for number, item in enumerate(value, 1)
            ]
        elif key in _TABLES:
            values[key] = _convert(value, _TABLES[key], f"{prefix}{key}.")
        else:
            values[key] = _convert_value(value, fields[key].type, prefix, key)
    for key, field in fields.items():
        if field.required and not values.get(key):
            raise SettingError(Phrase("{name} is missing; add it", name=prefix + key), key)
    return kind(**values)


def _convert_value(value: object, kind: Any, prefix: str, key: str) -> Any:
    if isinstance(value, str):
        value = value.strip().lower() if key in _CASELESS_KEYS else value.strip()
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        message = Phrase("{name} must be {allowed}", name=prefix + key, allowed=get_args(kind)[-1])
        raise SettingError(message, key) from None


def _unknown(written: str, kind: type[Struct], prefix: str) -> UsageError:
    name, key = prefix + written, written.lower()
    if key in _TABLES:
        heading = "[filter]" if key == "filter" else "[accounts.oauth]"
        return UsageError(
            Phrase("{name} is in the wrong place; head it {heading}", name=name, heading=heading)
        )
    for table, where in _WHERE_TABLES_ARE.items():
        if key in table.__struct_fields__:
            return UsageError(
                Phrase("{name} is in the wrong table; it belongs {where}", name=name, where=where)
            )
    allowed = ", ".join(kind.__struct_fields__)
    return UsageError(Phrase("unknown setting {name}; allowed: {keys}", name=name, keys=allowed))


def _complete(config: Config, path: Path) -> None:
    check_threshold(config.filter)
    _check_senders(config.filter.allow, "filter.allow")
    _check_senders(config.filter.block, "filter.block")
    names = set()
    for number, account in enumerate(config.accounts, 1):
        _complete_account(account, f"accounts[{number}].", path.parent)
        if account.name.lower() in names:
            raise UsageError(
                Phrase(
                    "accounts[{number}].name repeats {name}; give each account its own",
                    number=number,
                    name=account.name,
                )
            )
        names.add(account.name.lower())
    config.state_dir = _resolved(config.state_dir, path.parent) or str(
        places.find_state(
            path,
            [_database_name(account) for account in config.accounts],
            [Path(account.secret_file) for account in config.accounts],
        )
    )


def check_threshold(settings: Filter) -> None:
    if settings.method == "weighted":
        highest, allowed = 10, Phrase("a margin between 0 and 10")
    else:
        highest, allowed = 1, Phrase("a probability between 0 and 1")
    if settings.threshold is not None and not 0 < settings.threshold < highest:
        raise UsageError(
            Phrase(
                "filter.threshold must be {allowed} for {method}",
                allowed=allowed,
                method=settings.method,
            )
        )


def _check_senders(entries: list[str], name: str) -> None:
    for entry in entries:
        if not is_sender_entry(entry):
            raise UsageError(
                Phrase(
                    '{name} must be a list of addresses and domains, and "{entry}" is neither; '
                    "give each its own quotes, with a plain comma between them",
                    name=name,
                    entry=entry,
                )
            )


def _complete_account(account: Account, prefix: str, folder: Path) -> None:
    account.name = account.name or account.username
    _complete_server(account, prefix)
    sources = [key for key in CREDENTIAL_KEYS if getattr(account, key)]
    if len(sources) > 1:
        raise UsageError(
            Phrase(
                "{account} sets both {first} and {second}; keep one",
                account=account.name,
                first=sources[0],
                second=sources[1],
            )
        )
    account.ca_file = _resolved(account.ca_file, folder)
    account.password_file = _resolved(account.password_file, folder)
    if account.oauth:
        account.oauth.token_file = _resolved(account.oauth.token_file, folder)
        for key in ("token_url", "sign_in_url"):
            url = urlsplit(getattr(account.oauth, key) or "https://")
            if url.scheme != "https" and not is_loopback(url.hostname or ""):
                name = f"{prefix}oauth.{key}"
                raise UsageError(Phrase("{name} must start with https://", name=name))


def _complete_server(account: Account, prefix: str) -> None:
    known = provider_for(account.username)
    if known and account.host in ("", known.host):
        account.host = known.host
        account.security = account.security or known.security
        if not account.port and account.security == known.security:
            account.port = known.port
    host_name, ipv6_address = r"[\w.-]+", r"([0-9a-fA-F]*:){2,7}[0-9a-fA-F.]*"
    if not re.fullmatch(f"{host_name}|{ipv6_address}", account.host):
        message = Phrase(
            "{name} must be your IMAP server's name alone, like imap.example.com",
            name=f"{prefix}host",
        )
        raise SettingError(message, "host")
    account.security = account.security or ("starttls" if account.port == STARTTLS_PORT else "tls")
    account.port = account.port or (TLS_PORT if account.security == "tls" else STARTTLS_PORT)
    if account.security == "none" and not is_loopback(account.host):
        message = Phrase(
            "{name} may be none only on loopback; use tls or starttls", name=f"{prefix}security"
        )
        raise SettingError(message, "security")


def _database_name(account: Account | None) -> Path:
    if account is None:
        return Path("default.sqlite3")
    return Path("accounts", f"{file_name(account.name)}.sqlite3")


def _resolved(path: str, folder: Path) -> str:
    return str(folder / os.path.expanduser(path)) if path else ""
