"""How values are shown, in a terminal and on a page alike."""

import re
import time

from imapspam.language import Phrase, translated

# Control characters, line separators, and the marks that change the direction of text.
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Translates a text, and spells out the characters with which mail could steer a display."""
    return _CONTROLS.sub(_spelled_out, translated(text))


def when(timestamp: float | None) -> str:
    if not timestamp:
        return Phrase("never")
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))


def score_text(score: float | None) -> str:
    return "" if score is None else f"{score:+.2f}"


def _spelled_out(control: re.Match[str]) -> str:
    return control[0].encode("unicode_escape").decode()
