"""Lays text out for a terminal, where a Chinese character takes two columns."""

import re
from unicodedata import east_asian_width

_WIDE = "\u2e80-\u9fff\uff00-\uff60“”"
_OPENING, _CLOSING = "（“《", "，。、；：！？）”》"
# A line may break after spaces. Chinese has none, so it may also break between two characters,
# as long as punctuation stays with its words. Addresses and paths stay whole.
_BREAKS = re.compile(
    f"(?<= )(?=[^ {_CLOSING}])"
    f"|(?<=[{_WIDE}])(?<![{_OPENING}])(?=[{_WIDE}])(?![{_CLOSING}])"
    f"|(?<=[{_CLOSING}])(?![ {_CLOSING}])"
)


def width_of(text: str) -> int:
    return sum(2 if east_asian_width(character) in ("W", "F") else 1 for character in text)


def padded(text: str, columns: int) -> str:
    return text + " " * (columns - width_of(text))


def wrapped(text: str, columns: int, indent: str = "") -> list[str]:
    """Breaks one line into as many as it needs, and indents all but the first."""
    lines = [""]
    for piece in _BREAKS.split(text):
        if piece and lines[-1].strip() and width_of(lines[-1] + piece.rstrip()) > columns:
            lines.append(indent)
        lines[-1] += piece
    return [line.rstrip() for line in lines]
