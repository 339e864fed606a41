"""Registered domains, by the public suffix list."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList


@lru_cache(4096)
def registered_domain(host: str) -> str:
    """Returns the part of a host name that its owner registered, such as `shop.co.uk`."""
    return _public_suffixes().privatesuffix(host) or host


@cache
def _public_suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()  # reads the copy that comes with the library
