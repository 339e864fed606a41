"""A message reduced to what its reader would see."""

import re
from dataclasses import dataclass, field

from imapspam.text.blobs import without_blobs, without_uuencoded
from imapspam.text.charsets import to_text
from imapspam.text.headers import Headers
from imapspam.text.html import read_html
from imapspam.text.invitations import invitation_texts
from imapspam.text.mime import Kind, Part, leaves
from imapspam.text.words import undisguised, visible

MAX_TEXT_CHARACTERS = 60_000
MAX_HTML_PARTS = 4
# A plain alternative is a decoy if it has more distinct words than this that the HTML lacks.
MAX_UNSHOWN_WORDS = 50

_LOOKS_LIKE_HTML = re.compile(r"(?i)<(?:!doctype html|html|body|table|div|font|a href)\b")
_HTML_START_CHARACTERS = 300
_TAG = re.compile(r"(?i)<(?:a href|br|p|div|span|b|html)\b")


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
        texts = invitation_texts(part.content, part.charset)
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
    pieces = without_uuencoded(visible(text)).split(maxsplit=MAX_TEXT_CHARACTERS // 2)
    return undisguised(" ".join(without_blobs(pieces))[:MAX_TEXT_CHARACTERS])


def _is_decoy(plain: str, shown: str) -> bool:
    unshown = set(plain.split()).difference(shown.split())
    return sum(map(str.isalpha, unshown)) > MAX_UNSHOWN_WORDS
