"""The user's settings: reading, checking and editing them."""

from imapspam.config.loading import (
    account_from,
    check_threshold,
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
