"""What every page is made of. htpy escapes all text, and the page may load and run nothing."""

from collections.abc import Iterable, Sequence
from importlib.resources import files

import htpy as h

from imapspam.display import plain
from imapspam.language import Phrase

LONGEST_CELL = 200
POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def page(title: str, *content: h.Node) -> str:
    style = files("imapspam.pages").joinpath("style.css").read_text("utf-8")
    head = h.head[
        h.meta(charset="utf-8"),
        h.meta(name="viewport", content="width=device-width, initial-scale=1"),
        h.meta(http_equiv="Content-Security-Policy", content=POLICY),
        h.title[plain(title)],
        h.style[style],  # it has no character that would be escaped
    ]
    # Each catalogue translates this to its own language's tag, which picks the browser's fonts.
    language = plain(Phrase("en"))
    text = str(h.html(lang=language)[head, h.body[h.h1[plain(title)], content]])
    return text.encode(errors="replace").decode()  # mail and file names can hold half characters


def section(heading: str, *content: h.Node) -> h.Element:
    return h.section[h.h2[plain(heading)], content]


def side_by_side(*content: h.Node) -> h.Element:
    return h.div(".columns")[content]


def remark(text: str) -> h.Element:
    return h.p(".remark")[plain(text)]


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], kind: str = "") -> h.Element:
    """A table of the kind `mail` ends in a sender and a subject, which wrap on a narrow screen."""
    body = [h.tr[(h.td[_cell(value)] for value in row)] for row in rows]
    if not body:
        return h.p[plain(Phrase("None."))]
    return h.table(class_=kind)[h.tr[(h.th[plain(heading)] for heading in headings)], body]


def _cell(value: object) -> str:
    return plain(value if isinstance(value, str) else str(value))[:LONGEST_CELL]
