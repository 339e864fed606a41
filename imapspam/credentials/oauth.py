"""OAuth2 tokens: where they are kept and when they are renewed."""

import time

import msgspec

from imapspam.config import Account, OAuth
from imapspam.credentials import vault
from imapspam.errors import CredentialError

EXPIRY_MARGIN_SECONDS = 120


class Tokens(msgspec.Struct, omit_defaults=True):
    refresh_token: str
    access_token: str = ""
    expires_at: float = 0


def access_token(account: Account, settings: OAuth) -> str:
    try:
        tokens = msgspec.json.decode(vault.read(account, settings.token_file), type=Tokens)
    except msgspec.DecodeError:
        raise CredentialError("the stored secret is no OAuth token; run `imapspam login`") from None
    if tokens.expires_at < time.time() + EXPIRY_MARGIN_SECONDS:
        from imapspam.credentials.flows import refresh  # the HTTP libraries are slow to load

        tokens = refresh(account, settings, tokens.refresh_token)
        save(account, settings, tokens)
    return tokens.access_token


def save(account: Account, settings: OAuth, tokens: Tokens) -> None:
    # Windows' keyring has no room for both tokens.
    kept = tokens if settings.token_file else Tokens(tokens.refresh_token)
    vault.write(account, settings.token_file, msgspec.json.encode(kept).decode())
