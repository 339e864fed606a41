"""Puts spaces between the words of scripts that are written without them."""

import re

from imapspam.text.chinese import HAN_RUN, space_chinese

# Text is Japanese if it has a kana for at most this many Chinese characters.
HAN_PER_KANA = 4
LONGEST_COMPOUND = 12  # characters

_KANA = "\u3041-\u30ff"
_SOUTH_EAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
UNSPACED = re.compile(f"[{_KANA}{_SOUTH_EAST_ASIAN}\u4e00-\u9fd5]")
_KANA_LETTER = re.compile(f"[{_KANA}]")
_SOUTH_EAST_ASIAN_RUN = re.compile(f"[{_SOUTH_EAST_ASIAN}]{{1,1000}}")
_JAPANESE_RUN = re.compile(f"[{_KANA}\u3005\u4e00-\u9fd5]{{1,1000}}")
_ONE_SCRIPT = re.compile(f"[\u4e00-\u9fd5]+|[\u30a1-\u30ff]+|[{_SOUTH_EAST_ASIAN}]+")


def space_words(text: str) -> str:
    text = _SOUTH_EAST_ASIAN_RUN.sub(_by_dictionary, text)
    kana = len(_KANA_LETTER.findall(text))
    if kana and kana * HAN_PER_KANA > len("".join(HAN_RUN.findall(text))):
        return _JAPANESE_RUN.sub(_by_dictionary, text)
    return space_chinese(text)


def _by_dictionary(run: re.Match[str]) -> str:
    """Splits a run with ICU. A short compound that it takes apart is also kept whole."""
    from icu4py.breakers import WordBreaker

    words = list(WordBreaker(run[0], "und"))
    compounds = [
        compound
        for compound in _ONE_SCRIPT.findall(run[0])
        if len(compound) <= LONGEST_COMPOUND and not any(compound in word for word in words)
    ]
    return f" {' '.join(words + compounds)} "
