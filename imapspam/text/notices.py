"""Tells a firm's notices (codes, alerts, receipts, bookings, deliveries) from its mailings.

Both come with the same headers, template and footer, so only the wording is read. Taking a mailing
for a notice costs the user one more drag, while the opposite loses mail that they need, so every
doubt is settled in favour of the notice. The vocabulary is in notice_words.toml.
"""

import re
import tomllib
import unicodedata
from functools import cache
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
_FIGURES = (  # which notices give in any language
    re.compile(r"\d{6}"),  # a code or reference
    re.compile(r"\d(?<![.,]\d\d)[.,](?!9[59])\d\d\b(?![.,]\d)"),  # a sum, but no date or price tag
    re.compile(r"\d:\d\d\b"),  # a time of day
)


class _Passage:
    """A subject or a part of an opening, in the form in which terms are looked up."""

    def __init__(self, text: str) -> None:
        words = _words(text)
        self.words = set(words)
        self.spaced = f" {' '.join(words)} "
        self.figures = sum(1 for figure in _FIGURES if figure.search(text))


class _Terms:
    """One list of the vocabulary. Terms are filed by their first word, so few need be tried."""

    def __init__(self, listed: str) -> None:
        self._by_first_word: dict[str, list[str]] = {}
        self._stems: list[str] = []  # terms with no whole word to file them by
        for term in map(str.strip, listed.split(",")):
            words = _words(term)
            start = "" if term.startswith("*") else " "
            end = "" if term.endswith("*") else " "
            spaced = start + " ".join(words) + end
            if spaced.startswith(f" {words[0]} "):
                self._by_first_word.setdefault(words[0], []).append(spaced)
            else:
                self._stems.append(spaced)

    def found_in(self, passage: _Passage) -> set[str]:
        first_words = passage.words & self._by_first_word.keys()
        candidates = [term for word in first_words for term in self._by_first_word[word]]
        return {term for term in candidates + self._stems if term in passage.spaced}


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
    may_be_acted_on = has_link_or_file or links or _NUMBER.search(f"{subject} {text}")
    when_unsure = is_automatic and bool(may_be_acted_on)
    first_sentence_and_rest = _SENTENCE_END.split(text[:OPENING_CHARACTERS], maxsplit=1)
    passages = [_Passage(part) for part in (subject[:OPENING_CHARACTERS], *first_sentence_and_rest)]
    words = set[str]().union(*(passage.words for passage in passages))
    common = {language: len(words & known) for language, known in _common_words().items()}
    enough = min(LIKELY_SHARE * len(words), MANY_WORDS)
    languages = {language for language in common if common[language] > enough}
    if not languages:
        return when_unsure
    languages.add("english")  # which firms everywhere mix into their own language

    def count(kind: str, passage: _Passage) -> int:
        found = (_terms(language, kind).found_in(passage) for language in languages)
        return len(set[str]().union(*found))

    for_notice = for_mailing = 0
    for passage in passages:
        for_notice += count("notice_hints", passage) + passage.figures
        for_mailing += count("mailing_hints", passage)
        if count("notice", passage) or (is_automatic and for_notice >= max(for_mailing, 1)):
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
    return set[str]().union(*_common_words().values()).difference(hints)


def _words(text: str) -> list[str]:
    """Returns the words of the text without their case or accents."""
    if not text.isascii():
        unaccented = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", unaccented).replace("ı", "i")
    return _WORD.findall(text.casefold())


@cache
def _vocabulary() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("notice_words.toml").read_text("utf-8"))


@cache
def _common_words() -> dict[str, set[str]]:
    return {language: set(_words(lists["common"])) for language, lists in _vocabulary().items()}


@cache
def _terms(language: str, kind: str) -> _Terms:
    return _Terms(_vocabulary()[language][kind])
