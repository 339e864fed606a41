"""Reads what a calendar shows of an invitation.

Calendar libraries refuse the malformed files that clients still show, and only a few text
properties matter here.
"""

import re

from imapspam.text.charsets import to_text

_FOLD = re.compile(rb"\r?\n[ \t]")
_SHOWN_PROPERTY = re.compile(
    r"(?im)^(?:summary|description|x-alt-desc|location|comment|contact|organizer|url|attach"
    r'|conference|x-wr-calname)(;(?:[^:"\n]|"[^"\n]*")*+)?:(.*)'
)
_COMMON_NAME = re.compile(r'(?i);cn=("[^"]*"|[^;]*)')
_ESCAPE = re.compile(r"\\([nN,;\\])")


def invitation_texts(content: bytes, charset: str) -> list[str]:
    """Returns the title, description, place, organiser and links. Any of them may be HTML."""
    text = to_text(_FOLD.sub(b"", content), charset)  # a fold may split a character
    texts = []
    for parameters, value in _SHOWN_PROPERTY.findall(text):
        if "base64" not in parameters.lower():
            texts += _COMMON_NAME.findall(parameters)
            texts.append(_ESCAPE.sub(lambda found: "\n" if found[1] in "nN" else found[1], value))
    return texts or [text]
