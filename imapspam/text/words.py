"""Text to words, with the disguises that spammers use taken off."""

import re
import unicodedata
from functools import lru_cache
from itertools import repeat

from imapspam.text.chinese import space_words

MAX_WORD_LENGTH = 60

# Byte tables and `split` do in a few passes what a pattern would do a character at a time.
_JOINERS = ".'-"  # part of a word only inside it
_WORD_BYTES = bytes(
    code if code > 127 or chr(code).isalnum() or chr(code) in f"$_{_JOINERS}" else 32
    for code in bytes(range(256)).lower()
)
_OTHER_SEPARATORS = re.compile(r"[^\0-\x7f\w€£¥]+")
# Zero-width and direction marks, fillers and variation selectors.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]"
)
_STACKED_ACCENTS = re.compile("[\u0300-\u036f\u20d0-\u20ff]")  # those left after normalising
_LOOK_ALIKE = "\u0250-\u02af\u0370-\u058f\u13a0-\u13ff\u1d00-\u1d7f\ua4d0-\ua4ff\ua730\ua731"
_HAS_LOOK_ALIKE = re.compile(
    f"[{_LOOK_ALIKE}](?:(?<=[A-Za-z].)|(?=[A-Za-z])|(?<=[\u1d00-\u1d22]))"  # or is a small capital
)
_LETTERS = re.compile(f"[A-Za-z{_LOOK_ALIKE}]+")
_HAN = "[\u4e00-\u9fd5]"
_SPREAD_HAN = re.compile(f"{_HAN}(?<!{_HAN}.)(?:[ *._/|~-]{_HAN}(?!{_HAN}))+")
_NOT_HAN = re.compile("[^\u4e00-\u9fd5]")


def words(text: str) -> list[str]:
    return split_words(undisguised(visible(text)))


def split_words(text: str) -> list[str]:
    if not text.isascii():
        text = space_words(_OTHER_SEPARATORS.sub(" ", text)).lower()
    spaced = text.encode().translate(_WORD_BYTES).replace(b"..", b" ").replace(b"--", b" ")
    found = list(filter(None, map(str.strip, spaced.decode().split(), repeat(_JOINERS))))
    if len(spaced) > MAX_WORD_LENGTH and max(map(len, found), default=0) > MAX_WORD_LENGTH:
        return [word[:MAX_WORD_LENGTH] for word in found]
    return found


def visible(text: str) -> str:
    return text if text.isascii() else _INVISIBLE.sub("", text)


def undisguised(text: str) -> str:
    if text.isascii():
        return text
    # Chinese punctuation would send every Chinese message down the slow path of normalising.
    for wide, narrow in zip("，：；！？（）\u3000\xa0", ",:;!?()  ", strict=True):
        text = text.replace(wide, narrow)
    # In pieces, since a pile of combining marks takes quadratic time and ligatures expand.
    pieces = (text[start : start + 500] for start in range(0, len(text), 500))
    text = "".join([unicodedata.normalize("NFKC", piece)[:1000] for piece in pieces])
    text = _STACKED_ACCENTS.sub("", text).replace("\u2019", "'")
    if _HAS_LOOK_ALIKE.search(text):
        text = _LETTERS.sub(lambda word: _latin_if_mixed(word[0]), text)
    return _SPREAD_HAN.sub(lambda spread: _NOT_HAN.sub("", spread[0]), text)


def _latin_if_mixed(word: str) -> str:
    """Words wholly in another script are real words, and stay."""
    if word.isascii() or not any("LATIN" in unicodedata.name(letter, "") for letter in word):
        return word
    return "".join(map(_latin_twin, word))


@lru_cache(2048)
def _latin_twin(letter: str) -> str:
    if letter.isascii():
        return letter
    name = unicodedata.name(letter, "")
    if name.startswith("LATIN LETTER SMALL CAPITAL ") and name[-2] == " ":
        return name[-1]
    from confusable_homoglyphs import confusables

    twins = [twin["c"] for twin in confusables.confusables_data.get(letter, [])]
    twin = next((twin for twin in twins if twin.isascii() and twin.isalpha()), letter)
    return "I" if twin == "l" and letter.isupper() else twin  # Unicode files capital I under l
