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


def is_sender_entry(entry: str) -> bool:
    """Whether this is one address or one domain. A domain may start with @, *@, . or *."""
    mailbox, domain = r"[\w.!#$%&'+/=?^`{|}~-]+@", r"[\w-]+(\.[\w-]+)*"
    has_form = re.fullmatch(rf"({mailbox}|\*?[@.])?{domain}", entry.strip())
    # Full-width letters look right, and would never match a sender.
    return bool(has_form) and unicodedata.is_normalized("NFKC", entry.strip())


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


def _resolved(path: str, folder: Path) -> str:
    return str(folder / os.path.expanduser(path)) if path else ""
