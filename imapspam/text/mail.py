"""A message reduced to what its reader would see."""

import re
from dataclasses import dataclass, field

from imapspam.text.charsets import to_text
from imapspam.text.headers import Headers
from imapspam.text.html import read_html
from imapspam.text.mime import Kind, Part, leaves
from imapspam.text.words import undisguised, visible

MAX_TEXT_CHARACTERS = 60_000
MAX_HTML_PARTS = 4
# A plain alternative is a decoy if it has more distinct words than this that the HTML lacks.
MAX_UNSHOWN_WORDS = 50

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
    text = to_text(part.content, part.charset)
    if part.kind is Kind.HTML or _LOOKS_LIKE_HTML.search(text, 0, _HTML_START_CHARACTERS):
        _add_page(mail, text)
    elif part.filename and "\0" in text:
        return  # binary data under the name of a text file
    else:
        text = _tidied(text)
        if not (part.is_alternative and mail.pages and _is_decoy(text, mail.text)):
            _add_text(mail, text)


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


def _is_decoy(plain: str, shown: str) -> bool:
    unshown = set(plain.split()).difference(shown.split())
    return sum(map(str.isalpha, unshown)) > MAX_UNSHOWN_WORDS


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
