"""Finds the hosts that a message links to, with those behind redirecting links."""

import binascii
import re
from urllib.parse import unquote

MAX_REDIRECTS = 3  # inside one another
MAX_LINK_CHARACTERS = 4000

_HOSTS = (re.compile(r"://(?:[^/\s@]{0,200}@)?([\w.-]{1,100})"), re.compile(r"www\.[\w.-]{1,100}"))
_LINK = re.compile(r"://\S+")
# The ways in which one link holds another, other than in the clear.
_ESCAPED = re.compile(r"(?i)%(?:25)*(?:3a|2f)|^://[^/]*%")
_BASE64 = re.compile(r"aHR0c[\w+/-]{11,200}", re.ASCII)  # "http", as it starts in base64
_PROOFPOINT = re.compile(r"-3A__([A-Za-z0-9.-]+)")
_WITHOUT_SCHEME = re.compile(
    r"(?i)(?:/amp/(?:s/)?|[?&](?:url|u|q|r|to|link|target|dest\w{0,8}|redir\w{0,12})=(?://)?)"
    r"((?:[a-z0-9-]{1,63}\.){1,5}[a-z]{2,24})(?=[/&]|$)"
)


def linked_hosts(text: str) -> list[str]:
    """Returns each host once, in lower case. Those that are written in the clear come first."""
    targets = [_targets(link[:MAX_LINK_CHARACTERS]) for link in set(_LINK.findall(text))]
    text = " ".join([text, *sorted(filter(None, targets))]).lower()
    return list(dict.fromkeys(host for pattern in _HOSTS for host in pattern.findall(text)))


def _targets(link: str) -> str:
    """Returns the links that are hidden in a link, with spaces between them."""
    found = []
    for _ in range(MAX_REDIRECTS):
        if "%" not in link or not _ESCAPED.search(link):
            break
        found.append(link := unquote(link))
    found += map(_from_base64, _BASE64.findall(link))
    found += [f"://{host.replace('-2D', '-')}" for host in _PROOFPOINT.findall(link)]
    if "=" in link or "/amp/" in link:
        found += [f"://{host}" for host in _WITHOUT_SCHEME.findall(link)]
    return " ".join(found)


def _from_base64(digits: str) -> str:
    digits = digits.replace("-", "+").replace("_", "/")
    whole = digits[:-1] if len(digits) % 4 == 1 else digits
    return unquote(binascii.a2b_base64(f"{whole}==").decode("ascii", "replace"))
