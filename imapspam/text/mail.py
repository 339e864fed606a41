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

_LOOKS_LIKE_HTML = re.compile(r"(?i)<(?:!doctype html|html|body|table|div|font|a href)\b")


@dataclass
class Mail:
    headers: Headers
    parts: list[Part]
    text: str = ""  # with single spaces between words
    tags: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


def read_mail(headers: Headers, body: bytes) -> Mail:
    mail = Mail(headers, leaves(headers, body))
    pages = 0
    # HTML comes first: clients show it, so the plain alternative is where decoy text goes.
    for part in sorted(
        mail.parts, key=lambda part: (bool(part.filename), part.kind is not Kind.HTML)
    ):
        if not part.content or len(mail.text) >= MAX_TEXT_CHARACTERS:
            continue
        text = to_text(part.content, part.charset)
        is_html = part.kind is Kind.HTML or _LOOKS_LIKE_HTML.search(text, 0, 300)
        if is_html and pages < MAX_HTML_PARTS:
            pages += 1
            text, tags, links = read_html(text)
            mail.tags += tags
            mail.links += links
        # Neither white space nor invisible padding may push the real text past the limit.
        text = " ".join(visible(text).split(maxsplit=MAX_TEXT_CHARACTERS // 2))
        text = undisguised(text[:MAX_TEXT_CHARACTERS])
        mail.text = f"{mail.text} {text}".strip()[:MAX_TEXT_CHARACTERS]
    return mail
