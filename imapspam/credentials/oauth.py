"""OAuth2 tokens: where they are kept and when they are renewed."""

import time

import msgspec

from imapspam.config import Account, OAuth
from imapspam.credentials.tokens import Tokens
from imapspam.credentials.vault import read_secret, write_secret
from imapspam.errors import CredentialError
from imapspam.language import Phrase

EXPIRY_MARGIN_SECONDS = 120


def access_token(account: Account, settings: OAuth) -> tuple[str, float]:
    try:
        tokens = msgspec.json.decode(read_secret(account), type=Tokens)
    except msgspec.DecodeError:
        raise CredentialError(
            Phrase("the stored secret is no OAuth token; run `imapspam login`")
        ) from None
    if tokens.expires_at < time.time() + EXPIRY_MARGIN_SECONDS:
        from imapspam.credentials.flows import refresh  # the HTTP libraries are slow to load

        tokens = refresh(account, settings, tokens.refresh_token)
        save_tokens(account, tokens)
    return tokens.access_token, tokens.expires_at - EXPIRY_MARGIN_SECONDS


def save_tokens(account: Account, tokens: Tokens) -> None:
    # Room in a keyring is scarce, so it gets only the token that cannot be fetched again.
    kept = tokens if account.secret_file else Tokens(tokens.refresh_token)
    write_secret(account, msgspec.json.encode(kept).decode())
