"""From a config file to checked settings: read the TOML, convert its tables, fill in defaults.

Every mistake is reported with the file, the setting and what is allowed.
"""

import ipaddress
import os
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any, TypeVar, get_args
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from imapspam.config.places import find_state
from imapspam.config.settings import (
    CREDENTIAL_KEYS,
    STARTTLS_PORT,
    TLS_PORT,
    Account,
    Config,
    Filter,
    OAuth,
    SettingError,
    database_name,
)
from imapspam.errors import UsageError
from imapspam.language import Phrase
from imapspam.providers import provider_for

MAX_CONFIG_BYTES = 1 << 20

_MAILBOX, _DOMAIN = r"[\w.!#$%&'+/=?^`{|}~-]+@", r"[\w-]+(\.[\w-]+)*"
_LIST_ID = r"list:[\w.!#$%&'+/=?^`{|}~@-]+"
_CASELESS_KEYS = ("method", "security", "provider")
_TABLES: dict[str, type[Struct]] = {"filter": Filter, "oauth": OAuth}
_WHERE_TABLES_ARE: dict[type[Struct], str] = {
    Config: Phrase("at the top of the file, above the first heading in brackets"),
    Filter: Phrase("under the heading [filter]"),
    Account: Phrase("under the heading [[accounts]]"),
    OAuth: Phrase("under the heading [accounts.oauth]"),
}
_Table = TypeVar("_Table", bound=Struct)


def load(path: Path) -> Config:
    return from_settings(read_settings(path), path)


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

    return to_text(data)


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
    elif key == "watch_folders" and isinstance(value, list):
        value = [name.strip() if isinstance(name, str) else name for name in value]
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


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def list_entry(written: str) -> str:
    """Returns an entry of `allow` or `block` as it is kept, or nothing if it is malformed.

    An entry is an address, a domain (which may start with @, *@, . or *.), `list:` and the id of a
    mailing list, or `to:` and an alias. The last two may be written as in a header: `Name <id>`.
    """
    entry = written.strip().lower()
    form = rf"({_MAILBOX}|\*?[@.])?{_DOMAIN}"
    if entry.startswith("list:"):
        value = entry.removeprefix("list:").strip().removeprefix("list-id:")
        entry, form = f"list:{_without_name(value)}", _LIST_ID
    elif entry.startswith("to:"):
        entry, form = f"to:{_without_name(entry.removeprefix('to:'))}", f"to:{_MAILBOX}{_DOMAIN}"
    # Full-width letters look right, and would never match a message.
    return entry if re.fullmatch(form, entry) and unicodedata.is_normalized("NFKC", entry) else ""


def _without_name(value: str) -> str:
    bracketed = re.fullmatch(r"[^<>]*<([^<>]*)>", value)
    return (bracketed[1] if bracketed else value).strip()


def _complete(config: Config, path: Path) -> None:
    _check_threshold(config.filter)
    _complete_lists(config.filter, "filter.")
    names = set()
    for number, account in enumerate(config.accounts, 1):
        prefix = f"accounts[{number}]."
        _complete_account(account, prefix, path.parent)
        _check_threshold(config.filter_for(account), prefix)
        _check_aliases(config.filter_for(account).block, account)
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
        find_state(
            path,
            [database_name(account) for account in config.accounts],
            [Path(account.secret_file) for account in config.accounts],
        )
    )


def _check_threshold(settings: Filter, prefix: str = "filter.") -> None:
    if settings.method == "weighted":
        highest, allowed = 10, Phrase("a margin between 0 and 10")
    else:
        highest, allowed = 1, Phrase("a probability between 0 and 1")
    if settings.threshold is not None and not 0 < settings.threshold < highest:
        raise UsageError(
            Phrase(
                "{name} must be {allowed} for {method}",
                name=f"{prefix}threshold",
                allowed=allowed,
                method=settings.method,
            )
        )


def _complete_lists(table: Filter | Account, prefix: str) -> None:
    table.allow = _checked_entries(table.allow, f"{prefix}allow")
    table.block = _checked_entries(table.block, f"{prefix}block")
    for entry in table.allow:
        if entry.startswith("to:"):
            raise UsageError(
                Phrase(
                    "{entry} can only be blocked, as anyone can write to it; allow senders instead",
                    entry=entry,
                )
            )


def _check_aliases(blocked: list[str], account: Account) -> None:
    for entry in blocked:
        if entry.startswith("to:") and account.has_address(entry.removeprefix("to:")):
            raise UsageError(
                Phrase(
                    "blocking {entry} would junk all the mail of {account}; "
                    "block only an alias in this way, and not the main address",
                    entry=entry,
                    account=account.name,
                )
            )


def _checked_entries(entries: list[str], name: str) -> list[str]:
    for entry in entries:
        if not list_entry(entry):
            raise UsageError(
                Phrase(
                    '{name} must be a list of addresses and domains, and "{entry}" is neither; '
                    "give each its own quotes, with a plain comma between them",
                    name=name,
                    entry=entry,
                )
            )
    return [list_entry(entry) for entry in entries]


def _complete_account(account: Account, prefix: str, folder: Path) -> None:
    account.name = account.name or account.username
    _complete_server(account, prefix)
    _complete_lists(account, prefix)
    _check_folders(account, prefix)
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


def _check_folders(account: Account, prefix: str) -> None:
    """A folder that we filter or fill can have no other purpose, or mail would go in circles."""
    purposes = {_comparable(name): f"{role}_folder" for role, name in account.named_folders.items()}
    purposes["inbox"] = Phrase("the inbox")
    wanted = [("unsure_folder", account.unsure_folder)] if account.unsure_folder else []
    wanted += [("watch_folders", name) for name in account.watch_folders]
    for key, folder in wanted:
        purpose = purposes.setdefault(_comparable(folder), key)
        if purpose != key:
            raise UsageError(
                Phrase(
                    "{name} names {folder}, which is already {purpose}; choose another folder",
                    name=prefix + key,
                    folder=folder,
                    purpose=purpose,
                )
            )


def _comparable(folder: str) -> str:
    return unicodedata.normalize("NFC", folder).casefold()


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


def _resolved(path: str, folder: Path) -> str:
    return str(folder / os.path.expanduser(path)) if path else ""
