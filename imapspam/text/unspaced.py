"""Puts spaces between the words of scripts that are written without them."""

import re

from imapspam.text.chinese import HAN, HAN_RUN, space_chinese

# Text is Japanese if it has a kana for at most this many Chinese characters.
HAN_PER_KANA = 4
LONGEST_COMPOUND = 12  # characters

_KANA = "\u3041-\u30ff"
_SOUTH_EAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
UNSPACED = re.compile(f"[{_KANA}{_SOUTH_EAST_ASIAN}{HAN}]")
# A pattern with so many characters takes a millisecond to compile, so these are left until needed.
_KANA_RUN = f"[{_KANA}]+"
_SOUTH_EAST_ASIAN_RUN = f"([{_SOUTH_EAST_ASIAN}]{{1,1000}})"
_JAPANESE_RUN = f"([{_KANA}\u3005{HAN}]{{1,1000}})"
_ONE_SCRIPT = f"[{HAN}]+|[\u30a1-\u30ff]+|[{_SOUTH_EAST_ASIAN}]+"
_SPREAD_HAN = f"[{HAN}](?<![{HAN}].)(?:[ *._/|~-][{HAN}](?![{HAN}]))+"


def join_spread_han(text: str) -> str:
    """Takes out the marks that were put between single Chinese characters to part their words."""
    return re.sub(_SPREAD_HAN, lambda spread: spread[0][::2], text)


def space_words(text: str) -> str:
    text = _by_dictionary(text, _SOUTH_EAST_ASIAN_RUN)
    kana = sum(map(len, re.findall(_KANA_RUN, text)))
    if kana and kana * HAN_PER_KANA > sum(map(len, re.findall(HAN_RUN, text))):
        return _by_dictionary(text, _JAPANESE_RUN)
    return space_chinese(text)


def _by_dictionary(text: str, run_pattern: str) -> str:
    """Splits each run with ICU. A short compound that it takes apart is also kept whole."""
    pieces = re.split(run_pattern, text)
    if len(pieces) == 1:
        return text
    from icu4py.breakers import WordBreaker

    runs = pieces[1::2]
    spaced = " ".join(WordBreaker("\n".join(runs), "und")).split("\n")
    pieces[1::2] = map(_with_compounds, runs, spaced)
    return " ".join(pieces)


def _with_compounds(run: str, spaced: str) -> str:
    compounds = (part for part in re.findall(_ONE_SCRIPT, run) if len(part) <= LONGEST_COMPOUND)
    return " ".join([spaced, *(compound for compound in compounds if compound not in spaced)])
