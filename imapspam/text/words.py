"""Text to words, with the disguises that spammers use taken off."""

import re
import unicodedata
from functools import lru_cache

from imapspam.text.chinese import space_words

_WORD = re.compile(r"[$€£¥]?\w{1,40}(?:['.-]\w{1,40}){0,5}[%!]?")
# Zero-width and direction marks, fillers, variation selectors and stacked accents.
_INVISIBLE = re.compile(
    "[\u00ad\u0300-\u036f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u20d0-\u20ff\u3164\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]"
)
_LOOK_ALIKE = "\u0250-\u02af\u0370-\u058f\u13a0-\u13ff\u1d00-\u1d7f\ua4d0-\ua4ff\ua730\ua731"
_HAS_LOOK_ALIKE = re.compile(f"[{_LOOK_ALIKE}]")
_LETTERS = re.compile(f"[A-Za-z{_LOOK_ALIKE}]+")
_SPREAD_HAN = re.compile(
    "(?<![\u4e00-\u9fd5])[\u4e00-\u9fd5](?:[ *._/|~-][\u4e00-\u9fd5](?![\u4e00-\u9fd5]))+"
)
_NOT_HAN = re.compile("[^\u4e00-\u9fd5]")


def words(text: str) -> list[str]:
    if not text.isascii():
        text = space_words(_undisguise(text))
    return _WORD.findall(text.lower())


def _undisguise(text: str) -> str:
    # Stream-safe pieces keep a long pile of combining marks from costing quadratic time.
    text = "".join(
        unicodedata.normalize("NFKC", text[start : start + 2000])[:4000]
        for start in range(0, len(text), 2000)
    )
    text = _INVISIBLE.sub("", text).replace("\u2019", "'")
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
