"""The user's settings: reading, checking and editing them."""

from imapspam.config.loading import (
    account_from,
    from_settings,
    is_loopback,
    list_entry,
    load,
    missing,
    read_settings,
)
from imapspam.config.places import default_path
from imapspam.config.settings import (
    CREDENTIAL_KEYS,
    STARTTLS_PORT,
    TLS_PORT,
    Account,
    Config,
    Filter,
    OAuth,
    SettingError,
    bare_entry,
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
    "bare_entry",
    "default_path",
    "from_settings",
    "is_loopback",
    "list_entry",
    "load",
    "missing",
    "read_settings",
]
