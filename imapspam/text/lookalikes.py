"""Folds letters that were borrowed from another alphabet into the alphabet of their word."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

SAMPLE_CHARACTERS = 2000  # from which the script of a whole text is judged

# Phonetic letters, Greek, Cyrillic, Armenian, Cherokee, small capitals and Lisu.
_OTHER = "\u0250-\u02af\u0370-\u058f\u13a0-\u13ff\u1d00-\u1d7f\ua4d0-\ua4ff\ua730\ua731"
MAY_LOOK_ALIKE = re.compile(f"[{_OTHER}]")
# Such a letter beside a Latin one, a small capital, or Greek beside Cyrillic.
_SUSPICIOUS = re.compile(
    f"[{_OTHER}](?:(?<=[A-Za-z].)|(?=[A-Za-z])|(?<=[\u1d00-\u1d22])"
    "|(?<=[Α-ω])(?=[А-я])|(?<=[А-я])(?=[Α-ω]))"
)
_WORD = re.compile(f"[A-Za-z{_OTHER}]+")

# For each script, its everyday letters and the Latin ones that cannot be told from them.
_TWINS = {
    "CYRILLIC": ("аеорсухкіАВЕКМНОРСТХУІ", "aeopcyxkiABEKMHOPCTXYI"),
    "GREEK": ("αορνυικΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "aopvuikABEZHIKMNOPTYX"),
    "ARMENIAN": ("օսոհ", "ounh"),
}
# The other letters of those alphabets that pass for a Latin one, after Unicode's confusables.txt.
# Writers of small capitals also borrow the Kazakh ғ, since few fonts have a small F.
_RARER = {
    "ɑɡɣɩɯʋͺͿγσϒϜϱϲϳϹϺЅЈѕјѡѴѵҮүһҽӀӏԁԌԛԜԝՍՏՕագզռց": "agyiwuiJyoYFpcjCMSJsjwVvYyheIidGqWwUSOwqqng",
    "քᎠᎡᎢᎥᎩᎪᎫᎬᎳᎷᎻᎽᏀᏂᏃᏏᏒᏔᏕᏙᏚᏞᏟᏢᏦᏧᏳ": "fDRTiYAJEWMHYGhZbRWSVSLCPKdG",
    "Ᏼᴑᴦꓐꓑꓒꓓꓔꓖꓗꓙꓚꓜꓝꓟꓠꓡꓢꓣꓦꓧꓪꓫꓬꓮꓰꓲꓳꓴ": "BorBPdDTGKJCZFMNLSRVHWXYAElOU",
    "ғ": "f",
}
_RARER_TWINS = dict(zip("".join(_RARER), "".join(_RARER.values()), strict=True))
# These pass only at a glance, so they are folded but have no say in which way.
_NEAR_TWINS = {
    "CYRILLIC": ("мтипгьвн", "mtunrbbh"),
    "GREEK": ("εητχωςμ", "entxwcu"),
}


def fold_look_alikes(text: str) -> str:
    text = text.replace("ǫᴜ", "qᴜ")  # there is no small capital Q
    if not _SUSPICIOUS.search(text):
        return text
    in_text = Counter(map(_script, filter(str.isalpha, text[:SAMPLE_CHARACTERS])))
    return _WORD.sub(lambda word: _folded(word[0], in_text), text)


def _folded(word: str, in_text: Counter[str]) -> str:
    if word.isascii():
        return word
    scripts = sorted(set(map(_script, word)))
    if len(scripts) == 1 and scripts != ["LATIN"]:
        return word  # a real word of another script

    def fit(script: str) -> tuple[int, int]:
        """The script that can spell most of the word wins, and then that of the text."""
        return sum(_twin(letter, script) is not None for letter in word), in_text[script]

    main = max(scripts, key=fit)
    return "".join(_twin(letter, main) or _near_twin(letter, main) for letter in word)


@lru_cache(4096)
def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


@lru_cache(4096)
def _twin(letter: str, script: str) -> str | None:
    """Returns the letter of a script that looks the same, if it has one."""
    if script == "LATIN":
        return _latin_twin(letter)
    if _script(letter) == script:
        return letter
    own, latin = _TWINS.get(script, ("", ""))
    return dict(zip(latin, own, strict=True)).get(_latin_twin(letter) or "")


def _near_twin(letter: str, script: str) -> str:
    if script == "LATIN":
        own, latin = _NEAR_TWINS.get(_script(letter), ("", ""))
        return latin[own.index(letter)] if letter in own else letter
    own, latin = _NEAR_TWINS.get(script, ("", ""))
    return own[latin.index(letter)] if letter in latin else letter


def _latin_twin(letter: str) -> str | None:
    if letter.isascii():
        return letter
    own, latin = _TWINS.get(_script(letter), ("", ""))
    if letter in own:
        return latin[own.index(letter)]
    if capital := re.fullmatch("LATIN LETTER SMALL CAPITAL (.)", unicodedata.name(letter, "")):
        return capital[1]
    return _RARER_TWINS.get(letter)
