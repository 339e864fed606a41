"""Tells a firm's notices (codes, alerts, receipts, bookings, deliveries) from its mailings.

Both come with the same headers, template and footer, so only the wording is read. Taking a mailing
for a notice costs the user one more drag, while the opposite loses mail that they need, so every
doubt is settled in favour of the notice. The vocabulary is in notice_words.toml.
"""

import re
import tomllib
import unicodedata
from collections import Counter
from functools import cache
from itertools import chain
from pathlib import Path

# A notice comes to its point at once. Further down, receipts advertise and offers have small print.
OPENING_CHARACTERS = 600
# A text may be in a language if a share of its distinct words are common words of it, or if many
# are, as among a shop's menus. Related languages share some, so it takes more to be sure.
LIKELY_SHARE, MANY_WORDS = 0.12, 6
SURE_SHARE, MIN_SURE_WORDS = 0.25, 4

_LINK = re.compile(r"https?://\S+")
_NUMBER = re.compile(r"\d{4}|\d[.,:/ -]\d")
_SENTENCE_END = re.compile(r"[.!?] |[。।]")
_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u065f]+")  # with the optional marks of Arabic
# The ranges hold the alphabets from Latin to Devanagari. In other scripts, such as Chinese, each
# character counts as a word, so that a term is found without knowing where words end.
_WORD = re.compile(r"[0-9a-z\xdf-\u060b\u0620-\u0963]+|[\w%]")
_WORD_BYTES = re.sub(rb"[^0-9a-z_%\x80-\xff]", b" ", bytes(range(256)))
_FROM_A_DIGIT = re.compile(r"\d[\w.,:]*")
_FIGURES = (  # which notices give in any language
    re.compile(r"\d{6}"),  # a code or reference
    re.compile(r"\d(?<![.,]\d\d)[.,](?!9[59])\d\d\b(?![.,]\d)"),  # a sum, but no date or price tag
    re.compile(r"\d:\d\d\b"),  # a time of day
)
_KINDS = ("notice", "notice_hints", "mailing_hints")

_Term = tuple[str, str]  # its kind, and its words with a space wherever a word must end


class _Passage:
    """A subject or a part of an opening, in the form in which terms are looked up."""

    def __init__(self, text: str) -> None:
        words = _words(text)
        self.words = set(words)
        self.spaced = f" {' '.join(words)} "
        self._text = text

    def figures(self) -> int:
        numbers = " ".join(_FROM_A_DIGIT.findall(self._text))
        return sum(1 for figure in _FIGURES if figure.search(numbers))


class _Terms:
    """One language's vocabulary. Each term is filed by a word of its own, so few need be tried."""

    def __init__(self, lists: dict[str, str]) -> None:
        self._by_word: dict[str, list[_Term]] = {}
        self._stems: list[_Term] = []  # terms with no whole word to file them by
        for kind in _KINDS:
            for listed in map(str.strip, lists[kind].split(",")):
                words = _words(listed)
                start = "" if listed.startswith("*") else " "
                end = "" if listed.endswith("*") else " "
                spaced = start + " ".join(words) + end
                if whole_words := [word for word in words if f" {word} " in spaced]:
                    rarest = max(whole_words, key=len)
                    self._by_word.setdefault(rarest, []).append((kind, spaced))
                else:
                    self._stems.append((kind, spaced))

    def found_in(self, passage: _Passage) -> list[_Term]:
        filed = map(self._by_word.__getitem__, passage.words & self._by_word.keys())
        return [term for term in chain(self._stems, *filed) if term[1] in passage.spaced]


def is_notice(
    subject: str, text: str, is_automatic: bool = True, has_link_or_file: bool = True
) -> bool:
    """Says whether a message with this subject and visible text may be a notice.

    It is one if its subject or opening has wording that only notices use, or hints at a notice no
    less than at a mailing. The hints are compared after the subject, after the first sentence and
    at the end, so that a promotion cannot outweigh the news before it. A message in a language
    that the vocabulary lacks is a notice if it has a link, a file or a number to act on.

    People write about payments and appointments too, so in mail that shows no sign of being
    automatic only the wording of notices counts.
    """
    # Plain text spells out its links, which can be longer than the words between them.
    text, links = _LINK.subn("", text[: 10 * OPENING_CHARACTERS])
    when_unsure = is_automatic and bool(
        has_link_or_file or links or _NUMBER.search(f"{subject} {text}")
    )
    first_sentence_and_rest = _SENTENCE_END.split(text[:OPENING_CHARACTERS], maxsplit=1)
    passages = [_Passage(part) for part in (subject[:OPENING_CHARACTERS], *first_sentence_and_rest)]
    words = set[str]().union(*(passage.words for passage in passages))
    common = Counter(chain.from_iterable(filter(None, map(_languages_by_word().get, words))))
    enough = min(LIKELY_SHARE * len(words), MANY_WORDS)
    languages = {language for language in common if common[language] > enough}
    if not languages:
        return when_unsure
    languages.add("english")  # which firms everywhere mix into their own language
    for_notice = for_mailing = 0
    for passage in passages:
        found = {term for language in languages for term in _terms(language).found_in(passage)}
        kinds = [kind for kind, _ in found]
        for_notice += kinds.count("notice_hints") + (passage.figures() if is_automatic else 0)
        for_mailing += kinds.count("mailing_hints")
        if "notice" in kinds or (is_automatic and for_notice >= max(for_mailing, 1)):
            return True
    is_understood = max(common.values()) >= max(SURE_SHARE * len(words), MIN_SURE_WORDS)
    return when_unsure and not (for_mailing or is_understood)


def is_telling(text: str) -> bool:
    """Tells whether a text has more to it than punctuation and words such as "is" and "the"."""
    words = set(_words(text))
    is_long_enough = len("".join(words)) > (2 if text.isascii() else 1)
    return is_long_enough and not words <= _filler()


@cache
def _filler() -> set[str]:
    """Offers are known by words such as "free", which are common but no filler."""
    hints = (
        hint.strip()
        for lists in _vocabulary().values()
        for hint in lists["mailing_hints"].split(",")
    )
    return set(_languages_by_word()).difference(hints)


def _words(text: str) -> list[str]:
    """Returns the words of the text without their case or accents."""
    if not text.isascii():
        unaccented = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", unaccented).replace("ı", "i")
    # Blanking ASCII's punctuation leaves most texts nothing for the pattern to do.
    spaced = text.casefold().encode(errors="replace").translate(_WORD_BYTES).decode()
    is_plain = spaced.isascii() and "%" not in spaced and "_" not in spaced
    return spaced.split() if is_plain else _WORD.findall(spaced)


@cache
def _vocabulary() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("notice_words.toml").read_text("utf-8"))


@cache
def _languages_by_word() -> dict[str, list[str]]:
    """Returns for each common word the languages in which it is common."""
    languages: dict[str, list[str]] = {}
    for language, lists in _vocabulary().items():
        for word in set(_words(lists["common"])):
            languages.setdefault(word, []).append(language)
    return languages


@cache
def _terms(language: str) -> _Terms:
    return _Terms(_vocabulary()[language])
