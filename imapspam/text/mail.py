"""A message reduced to what its reader would see, and the hosts that it links to."""

import binascii
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from imapspam.text.charsets import to_text
from imapspam.text.headers import Headers
from imapspam.text.html import read_html
from imapspam.text.mime import Kind, Part, leaves
from imapspam.text.words import undisguised, visible

MAX_TEXT_CHARACTERS = 60_000
MAX_HTML_PARTS = 4
# No reader sees the plain alternative to HTML. One of more bytes than this is a copy, or a decoy.
LONGEST_ALTERNATIVE = 400

_LOOKS_LIKE_HTML = re.compile(r"(?i)<(?:!doctype html|html|body|table|div|font|a href)\b")
_HTML_START_CHARACTERS = 300
_TAG = re.compile(r"(?i)<(?:a href|br|p|div|span|b|html)\b")

_FOLD = re.compile(rb"\r?\n[ \t]")
_SHOWN_PROPERTY = re.compile(
    r"(?im)^(?:summary|description|x-alt-desc|location|comment|contact|organizer|url|attach"
    r'|conference|x-wr-calname)(;(?:[^:"\n]|"[^"\n]*")*+)?:(.*)'
)
_COMMON_NAME = re.compile(r'(?i);cn=("[^"]*"|[^;]*)')
_CALENDAR_ESCAPE = re.compile(r"\\([nN,;\\])")

SHORTEST_BLOB_LINE = 56  # of encoded data; encoders write 60 to 76 characters

# Ciphertext and other encoded data are dropped from text, as nobody reads them.
_BLOB_LINE = re.compile(
    r"[A-Za-z0-9+/]+={0,2}"  # base64 or hexadecimal
    r"|(?=.*[0-9])(?=.*[a-z][A-Z])[A-Za-z0-9_-]+={0,2}"  # base64 for addresses
    r"|.{0,100};base64,.*"  # a picture in the text
    r"|z[!#-&(-+\-0-9;-Z^-~]{65}"  # a binary patch by Git
)
_UUENCODED = re.compile(r"begin [0-7]{3} .{1,200}\n(?:M[ -`]{60}\r?\n)++(?:[!-L][ -`]{0,60}\r?\n)?")
# The shorter last line, or a checksum. It has a character that a plain word would not.
_BLOB_END = re.compile(r"=?(?=.*(?:[0-9+/=]|[a-z][A-Z]))[A-Za-z0-9+/]+={0,2}|=[A-Za-z]{4}")

MAX_REDIRECTS = 3  # links inside one another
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


@dataclass
class Mail:
    headers: Headers
    parts: list[Part]
    text: str = ""  # with single spaces between words
    tags: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    hidden_characters: int = 0  # of text that the HTML hides from its reader
    pages: int = 0  # parts that were read as HTML


def read_mail(headers: Headers, body: bytes) -> Mail:
    mail = Mail(headers, leaves(headers, body))
    # Clients show HTML in place of plain text, and attachments only when they are opened.
    in_order = sorted(
        mail.parts, key=lambda part: (bool(part.filename), part.kind is not Kind.HTML)
    )
    for part in in_order:
        if part.content and len(mail.text) < MAX_TEXT_CHARACTERS:
            _add_part(mail, part)
    return mail


def _add_part(mail: Mail, part: Part) -> None:
    if part.kind is Kind.CALENDAR:
        texts = _invitation_texts(part.content, part.charset)
        _add_text(mail, _tidied("\n".join(text for text in texts if not _TAG.search(text))))
        _add_page(mail, "<p>".join(filter(_TAG.search, texts)))
        return
    is_unseen = part.kind is Kind.PLAIN and part.is_alternative and mail.pages > 0
    if is_unseen and len(part.content) > LONGEST_ALTERNATIVE:
        return
    text = to_text(part.content, part.charset)
    if part.kind is Kind.HTML or _LOOKS_LIKE_HTML.search(text, 0, _HTML_START_CHARACTERS):
        _add_page(mail, text)
    elif not (part.filename and "\0" in text):  # binary data under the name of a text file
        _add_text(mail, _tidied(text))


def _add_page(mail: Mail, source: str) -> None:
    if source and mail.pages < MAX_HTML_PARTS:
        page = read_html(source)
        mail.pages += 1
        mail.tags += page.tags
        mail.links += page.links
        mail.hidden_characters += len(" ".join(visible(page.hidden).split()))
        source = page.text
    _add_text(mail, _tidied(source))


def _add_text(mail: Mail, text: str) -> None:
    mail.text = f"{mail.text} {text}".strip()[:MAX_TEXT_CHARACTERS]


def _tidied(text: str) -> str:
    # White space and invisible padding go first, so that they cannot push text past the limit.
    pieces = _without_uuencoded(visible(text)).split(maxsplit=MAX_TEXT_CHARACTERS // 2)
    return undisguised(" ".join(_without_blobs(pieces))[:MAX_TEXT_CHARACTERS])


def _invitation_texts(content: bytes, charset: str) -> list[str]:
    """Returns the title, description, place, organiser and links. Any of them may be HTML.

    Calendar libraries refuse the malformed files that clients still show.
    """
    text = to_text(_FOLD.sub(b"", content), charset)  # a fold may split a character
    texts = []
    for parameters, value in _SHOWN_PROPERTY.findall(text):
        if "base64" not in parameters.lower():
            texts += _COMMON_NAME.findall(parameters)
            texts.append(
                _CALENDAR_ESCAPE.sub(lambda found: "\n" if found[1] in "nN" else found[1], value)
            )
    return texts or [text]


def _without_uuencoded(text: str) -> str:
    """These lines may hold spaces, so they go before the text is cut into pieces."""
    return _UUENCODED.sub("", text)


def _without_blobs(pieces: list[str]) -> list[str]:
    """Takes and returns the pieces of a text between its white space."""
    if not any(
        map(_BLOB_LINE.fullmatch, [piece for piece in pieces if len(piece) >= SHORTEST_BLOB_LINE])
    ):
        return pieces
    kept = []
    in_blob = False
    for piece in pieces:
        if len(piece) >= SHORTEST_BLOB_LINE:
            in_blob = bool(_BLOB_LINE.fullmatch(piece))
        elif in_blob and piece.strip(">"):  # a blob goes on across the marks of quoting
            in_blob = bool(_BLOB_END.fullmatch(piece))
        if not in_blob:
            kept.append(piece)
    return kept


def linked_hosts(text: str) -> list[str]:
    """Returns each host once in lower case, with those behind redirecting links."""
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
