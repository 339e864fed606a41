"""Checks what the types cannot, and fills in the defaults that depend on other settings."""

import ipaddress
import os
import re
import unicodedata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from imapspam.config.places import find_state
from imapspam.config.settings import (
    CREDENTIAL_KEYS,
    STARTTLS_PORT,
    TLS_PORT,
    Account,
    Config,
    Filter,
    SettingError,
    database_name,
)
from imapspam.config.tables import convert
from imapspam.errors import UsageError
from imapspam.language import Phrase
from imapspam.providers import provider_for

_MAILBOX, _DOMAIN = r"[\w.!#$%&'+/=?^`{|}~-]+@", r"[\w-]+(\.[\w-]+)*"
_LIST_ID = r"list:[\w.!#$%&'+/=?^`{|}~@-]+"


def from_settings(settings: dict[str, Any], path: Path) -> Config:
    """Checks `settings` and fills in defaults. Relative paths start at the config's folder."""
    try:
        config = convert(settings, Config, "")
        _complete(config, path.absolute())
    except UsageError as error:
        raise UsageError(Phrase("{path}: {mistake}", path=path, mistake=error.message)) from None
    return config


def account_from(settings: dict[str, Any], folder: Path) -> Account:
    """Checks the settings of an account that is in no config yet."""
    account = convert(settings, Account, "")
    _complete_account(account, "", folder)
    return account


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def list_entry(written: str) -> str:
    """Returns an entry of `allow` or `block` as it is kept, or nothing if it is malformed.

    An entry is an address, a domain (which may start with @, *@, . or *.), or `list:` and the id
    of a mailing list. The id may be written as in a header: `Name <id>`.
    """
    entry = written.strip().lower()
    form = rf"({_MAILBOX}|\*?[@.])?{_DOMAIN}"
    if entry.startswith("list:"):
        value = entry.removeprefix("list:").strip().removeprefix("list-id:")
        entry, form = f"list:{_without_name(value)}", _LIST_ID
    # Full-width letters look right, and would never match a message.
    return entry if re.fullmatch(form, entry) and unicodedata.is_normalized("NFKC", entry) else ""


def _without_name(value: str) -> str:
    bracketed = re.fullmatch(r"[^<>]*<([^<>]*)>", value)
    return (bracketed[1] if bracketed else value).strip()


def _complete(config: Config, path: Path) -> None:
    check_threshold(config.filter)
    config.filter.allow = _checked_entries(config.filter.allow, "filter.allow")
    config.filter.block = _checked_entries(config.filter.block, "filter.block")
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
        find_state(
            path,
            [database_name(account) for account in config.accounts],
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


def _resolved(path: str, folder: Path) -> str:
    return str(folder / os.path.expanduser(path)) if path else ""
