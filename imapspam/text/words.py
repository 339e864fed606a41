"""Text to words, with the disguises that spammers use taken off."""

import re
import unicodedata
from itertools import repeat

from imapspam.text.lookalikes import MAY_LOOK_ALIKE, fold_look_alikes
from imapspam.text.unspaced import UNSPACED, join_spread_han, space_words

MAX_WORD_LENGTH = 60
# Text is normalised in pieces, as a pile of combining marks takes quadratic time.
# A piece may grow to twice its length, as ligatures expand.
PIECE_CHARACTERS = 500

_ASCII = bytes(range(128))
# Byte tables and `split` do in a few passes what a pattern would do a character at a time.
_JOINERS = ".'-"  # part of a word only inside it
_WORD_BYTES = bytes(
    code if code > 127 or chr(code).isalnum() or chr(code) in f"$_{_JOINERS}" else ord(" ")
    for code in bytes(range(256)).lower()
)
# The vowel signs and tone marks of the scripts from Syriac to Balinese, which `\w` leaves out.
VOWEL_SIGNS = "".join(
    sign for sign in map(chr, range(0x700, 0x1C50)) if unicodedata.category(sign).startswith("M")
)
_OTHER_SEPARATORS = re.compile(rf"[^\0-\x7f\w€£¥{VOWEL_SIGNS}]+")
_VOWEL_SIGN = re.compile(f"[{VOWEL_SIGNS}]")
_STRAY_VOWEL_SIGNS = re.compile(rf"(?<![\u0700-\u1c4f]){_VOWEL_SIGN.pattern}+")
# Zero-width and direction marks, fillers and variation selectors.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]"
)
# A word is the same without these: accents that are left over after normalising, the optional
# vowel points of Hebrew and Arabic, and the stroke that stretches an Arabic word.
_ORNAMENTS = re.compile(
    "[\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed\u0640]"
)
# Replacing the commonest characters that normalising would change spares most text from it.
# The lunate sigmas would become ordinary ones, which no longer look like a C.
_BEFORE_NORMALISING = dict(zip("，：；！？（）\u3000\xa0ϲϹ’", ",:;!?()  сС'", strict=True))
# Normalising takes the Thai and Lao vowel AM apart, which no dictionary or keyboard does.
_AFTER_NORMALISING = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}


def words(text: str) -> list[str]:
    return split_words(undisguised(visible(text)))


def split_words(text: str) -> list[str]:
    if not text.isascii():
        unusual = _beyond_ascii(text)
        if _OTHER_SEPARATORS.search(unusual):
            text = _OTHER_SEPARATORS.sub(" ", text)
        text = (space_words(text) if UNSPACED.search(unusual) else text).lower()
    spaced = text.encode().translate(_WORD_BYTES).replace(b"..", b" ").replace(b"--", b" ")
    found = list(filter(None, map(str.strip, spaced.decode().split(), repeat(_JOINERS))))
    if len(spaced) > MAX_WORD_LENGTH and max(map(len, found), default=0) > MAX_WORD_LENGTH:
        return [word[:MAX_WORD_LENGTH] for word in found]
    return found


def visible(text: str) -> str:
    """Returns the text without the characters that take no room."""
    if text.isascii() or not _INVISIBLE.search(_beyond_ascii(text)):
        return text
    return _INVISIBLE.sub("", text)


def undisguised(text: str) -> str:
    """Returns the text in the plain letters that its reader takes it for."""
    if text.isascii():
        return text
    text = _normalised(text)
    unusual = _beyond_ascii(text)
    if _ORNAMENTS.search(unusual):
        text = _ORNAMENTS.sub("", text)
    if _VOWEL_SIGN.search(unusual):
        text = _STRAY_VOWEL_SIGNS.sub("", text)
    if MAY_LOOK_ALIKE.search(unusual):
        text = fold_look_alikes(text)
    if UNSPACED.search(unusual):
        text = join_spread_han(text)
    return text


def _normalised(text: str) -> str:
    for character, replacement in _BEFORE_NORMALISING.items():
        text = text.replace(character, replacement)
    pieces = (text[at : at + PIECE_CHARACTERS] for at in range(0, len(text), PIECE_CHARACTERS))
    text = "".join([unicodedata.normalize("NFKC", p)[: 2 * PIECE_CHARACTERS] for p in pieces])
    for parts, whole in _AFTER_NORMALISING.items():
        text = text.replace(parts, whole)
    return text


def _beyond_ascii(text: str) -> str:
    """Returns the characters that are not ASCII. In most mail they are few and quick to search."""
    return text.encode().translate(None, _ASCII).decode()
