"""What a sign-in service grants."""

import msgspec


class Tokens(msgspec.Struct, omit_defaults=True):
    refresh_token: str
    access_token: str = ""
    expires_at: float = 0
