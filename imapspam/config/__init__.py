"""The user's settings: reading, checking and editing them."""

from pathlib import Path

from imapspam.config.checks import (
    account_from,
    check_threshold,
    from_settings,
    is_loopback,
    list_entry,
)
from imapspam.config.reading import default_path, missing, read_settings
from imapspam.config.settings import (
    CREDENTIAL_KEYS,
    STARTTLS_PORT,
    TLS_PORT,
    Account,
    Config,
    Filter,
    OAuth,
    SettingError,
)

__all__ = [
    "CREDENTIAL_KEYS",
    "STARTTLS_PORT",
    "TLS_PORT",
    "Account",
    "Config",
    "Filter",
    "OAuth",
    "SettingError",
    "account_from",
    "check_threshold",
    "default_path",
    "from_settings",
    "is_loopback",
    "list_entry",
    "load",
    "missing",
    "read_settings",
]


def load(path: Path) -> Config:
    return from_settings(read_settings(path), path)
