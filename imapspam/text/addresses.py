"""Finds the addresses in a header value.

The standard library's `getaddresses` is not used. Whether it accepts a sloppy value depends on
the Python version, and the sender is part of a message's stored identity.
"""

import re

_QUOTED = r'"(?:[^"\\]|\\.)*"(?!@)'  # before an @, quotes hold an address's local part
_COMMENT = r"\((?:[^()\\]|\\.|\([^()]*+\))*\)"
_ENCODED_WORD = r"=\?[^?\s]*+\?[bqBQ]\?[^?\s]*+\?=(?!@)"
_NO_ADDRESS = re.compile(f"{_QUOTED}|{_COMMENT}|{_ENCODED_WORD}")
_ADDRESS = re.compile(r'(?a)(?:"[^"<>]{1,64}"|(?<![^\s<>(),;:"])[^\s<>(),;:"@]++)@[^\s<>(),;:"@]++')
_ROBOT = re.compile("reply|notif|alert|order|billing|receipt|account|secur|booking")
_BRACKETED = re.compile(r"<[^<>@]*+@[^<>]*+>")


def addresses_in(value: str) -> list[str]:
    """Returns the addresses in an undecoded value, in lower case.

    Names are skipped, so that `friend@example.com <other@example.net>` gives only the second.
    """
    found = []
    for mailbox in re.split("[,;]", _NO_ADDRESS.sub(" ", value)):
        bracketed = _BRACKETED.findall(mailbox)
        found += _ADDRESS.findall(bracketed[-1].replace(" ", "") if bracketed else mailbox)
    if not found:  # stray quotes or a smiley may have swallowed the only address
        found = _ADDRESS.findall(value)[-1:]
    return [address.encode("latin-1").lower().decode(errors="replace") for address in found]


def sender_of(value: str) -> tuple[str, str]:
    """Returns the undecoded display name and the address in a From value. Either may be empty."""
    addresses = addresses_in(value)
    if not addresses:
        return value.strip('" \t'), ""
    name = value.rpartition("<")[0] if "<" in value else value.partition("(")[2].rpartition(")")[0]
    return name.strip('" \t'), addresses[-1]


def domain_of(address: str) -> str:
    return address.rpartition("@")[2].rstrip(".")


def without_tag(address: str) -> str:
    """Turns `name+anything@example.org` into `name@example.org`."""
    local_part, at, domain = address.rpartition("@")
    return f"{local_part.partition('+')[0]}{at}{domain}"


def is_via(name: str) -> bool:
    """Tells whether a display name says that the address passes on somebody else's mail."""
    return bool(re.search(r"(?i)\bvia\b", name))


def is_robot(address: str) -> bool:
    """Tells whether an address is named like a program's, as in no-reply@ or orders@."""
    return bool(_ROBOT.search(address.rpartition("@")[0]))
