"""Text to words, with the disguises that spammers use taken off."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import repeat

from imapspam.text.segmenting import UNSPACED, join_spread_han, space_words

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
_WORD_OR_SPACE = bytes(code if code == ord(" ") else ord("x") for code in range(256))
_LONG_WORD = b"x" * (MAX_WORD_LENGTH + 1)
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

SAMPLE_CHARACTERS = 2000  # from which the script of a whole text is judged

# Phonetic letters, Greek, Cyrillic, Armenian, Cherokee, small capitals and Lisu.
_OTHER = "\u0250-\u02af\u0370-\u058f\u13a0-\u13ff\u1d00-\u1d7f\ua4d0-\ua4ff\ua730\ua731"
_MAY_LOOK_ALIKE = re.compile(f"[{_OTHER}]")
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
    if _LONG_WORD in spaced.translate(_WORD_OR_SPACE):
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
    if _MAY_LOOK_ALIKE.search(unusual):
        text = _fold_look_alikes(text)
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


def _fold_look_alikes(text: str) -> str:
    """Folds letters that were borrowed from another alphabet into the alphabet of their word."""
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
