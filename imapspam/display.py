"""How values are shown, in a terminal and on a page alike."""

import re
import time
from unicodedata import east_asian_width

from imapspam.language import Phrase, translated

# Control characters, line separators, and the marks that change the direction of text.
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_WIDE = "\u2e80-\u9fff\uff00-\uff60“”"
_OPENING, _CLOSING = "（“《", "，。、；：！？）”》"
# A line may break after spaces. Chinese has none, so it may also break between two characters,
# as long as punctuation stays with its words. Addresses and paths stay whole.
# The pattern is left uncompiled, because compiling it is slow and a pass wraps nothing.
_BREAKS = (
    f"(?<= )(?=[^ {_CLOSING}])"
    f"|(?<=[{_WIDE}])(?<![{_OPENING}])(?=[{_WIDE}])(?![{_CLOSING}])"
    f"|(?<=[{_CLOSING}])(?![ {_CLOSING}])"
)


def plain(text: str) -> str:
    """Translates a text, and spells out the characters with which mail could steer a display."""
    return _CONTROLS.sub(_spelled_out, translated(text))


def when(timestamp: float | None) -> str:
    if not timestamp:
        return Phrase("never")
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))


def score_text(score: float | None) -> str:
    return "" if score is None else f"{score:+.2f}"


def width_of(text: str) -> int:
    """Counts a terminal's columns, of which a Chinese character takes two."""
    return sum(2 if east_asian_width(character) in ("W", "F") else 1 for character in text)


def padded(text: str, columns: int) -> str:
    return text + " " * (columns - width_of(text))


def wrapped(text: str, columns: int, indent: str = "") -> list[str]:
    """Breaks one line into as many as it needs, and indents all but the first."""
    lines = [""]
    for piece in re.split(_BREAKS, text):
        if piece and lines[-1].strip() and width_of(lines[-1] + piece.rstrip()) > columns:
            lines.append(indent)
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def _spelled_out(control: re.Match[str]) -> str:
    return control[0].encode("unicode_escape").decode()
