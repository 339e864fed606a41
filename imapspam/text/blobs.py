"""Drops ciphertext and other encoded data from text, as nobody reads it."""

import re

SHORTEST_LINE = 56  # of encoded data; encoders write 60 to 76 characters

_LINE = re.compile(
    r"[A-Za-z0-9+/]+={0,2}"  # base64 or hexadecimal
    r"|(?=.*[0-9])(?=.*[a-z][A-Z])[A-Za-z0-9_-]+={0,2}"  # base64 for addresses
    r"|.{0,100};base64,.*"  # a picture in the text
    r"|z[!#-&(-+\-0-9;-Z^-~]{65}"  # a binary patch by Git
)
_UUENCODED = re.compile(r"begin [0-7]{3} .{1,200}\n(?:M[ -`]{60}\r?\n)++(?:[!-L][ -`]{0,60}\r?\n)?")
# The shorter last line, or a checksum. It has a character that a plain word would not.
_LAST_LINE = re.compile(r"=?(?=.*(?:[0-9+/=]|[a-z][A-Z]))[A-Za-z0-9+/]+={0,2}|=[A-Za-z]{4}")


def without_uuencoded(text: str) -> str:
    """These lines may hold spaces, so they go before the text is cut into pieces."""
    return _UUENCODED.sub("", text)


def without_blobs(pieces: list[str]) -> list[str]:
    """Takes and returns the pieces of a text between its white space."""
    if not any(map(_LINE.fullmatch, [piece for piece in pieces if len(piece) >= SHORTEST_LINE])):
        return pieces
    kept = []
    in_blob = False
    for piece in pieces:
        if len(piece) >= SHORTEST_LINE:
            in_blob = bool(_LINE.fullmatch(piece))
        elif in_blob and piece.strip(">"):  # a blob goes on across the marks of quoting
            in_blob = bool(_LAST_LINE.fullmatch(piece))
        if not in_blob:
            kept.append(piece)
    return kept
