"""Finds the hosts that a message links to, with those behind redirecting links."""

import binascii
import re
from urllib.parse import unquote

MAX_REDIRECTS = 3  # inside one another
MAX_LINK_CHARACTERS = 4000

# A pattern is searched for fastest if it starts with fixed characters.
_HOST = re.compile(r"://(?:[^/\s@]{0,200}+@)?([\w.-]{1,100})")
_AFTER_WWW = re.compile(r"\.(?<=[wW]{3}\.)([\w.-]{1,100})")
_LINK = re.compile(r"://\S+")
# The ways in which one link holds another, other than in the clear.
_ESCAPED = re.compile(r"%(?:25)*(?:3[aA]|2[fF])")
_ESCAPED_HOST = re.compile(r"://[^/]*%")
_BASE64 = re.compile(r"aHR0c[\w+/-]{11,200}", re.ASCII)  # "http", as it starts in base64
_PROOFPOINT = re.compile(r"-3A__([A-Za-z0-9.-]+)")
_WITHOUT_SCHEME = re.compile(
    r"[/?&](?i:(?<=/)amp/(?:s/)?"
    r"|(?<!/)(?:url|u|q|r|to|link|target|dest\w{0,8}|redir\w{0,12})=(?://)?)"
    r"((?:[a-zA-Z0-9-]{1,63}+\.){1,5}[a-zA-Z]{2,24})(?![^/&\n])"
)


def linked_hosts(text: str) -> list[str]:
    """Returns each host once, in lower case. Those that are written in the clear come first."""
    links = [link[:MAX_LINK_CHARACTERS] for link in dict.fromkeys(_LINK.findall(text))]
    unescaped = [_unescaped(link) for link in links if "%" in link]
    wrappers = "\n".join([link for link in links if "%" not in link] + unescaped)
    targets = [
        *unescaped,
        *map(_from_base64, _BASE64.findall(wrappers)),
        *[f"://{host.replace('-2D', '-')}" for host in _PROOFPOINT.findall(wrappers)],
        *[f"://{host}" for host in _WITHOUT_SCHEME.findall(wrappers)],
    ]
    text = " ".join([text, *targets])
    hosts = [*_HOST.findall(text), *map("www.".__add__, _AFTER_WWW.findall(text))]
    return list(dict.fromkeys(map(str.lower, hosts)))


def _unescaped(link: str) -> str:
    for _ in range(MAX_REDIRECTS):
        if not (_ESCAPED.search(link) or _ESCAPED_HOST.match(link)):
            break
        link = unquote(link)
    return link


def _from_base64(digits: str) -> str:
    digits = digits.replace("-", "+").replace("_", "/")
    whole = digits[:-1] if len(digits) % 4 == 1 else digits
    return unquote(binascii.a2b_base64(f"{whole}==").decode("ascii", "replace"))
