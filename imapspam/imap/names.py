"""What a folder's name says of its purpose. The names themselves are in folder_names.toml."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path
from typing import NamedTuple

_LETTER = r"[^\W\d]"


class _KnownNames(NamedTuple):
    purposes: dict[str, str]  # by whole name, in the order of the file
    unwanted: re.Pattern[str]  # finds a hint of spam or trash anywhere in a name


def purpose_of(name: str) -> str:
    """Returns junk, trash, sent, drafts, archive, all, outbox or ignored, or else nothing."""
    return _known_names().purposes.get(_comparable(name), "")


def hints_at_unwanted_mail(name: str) -> bool:
    return bool(_known_names().unwanted.search(_comparable(name)))


def rank_of(name: str) -> int:
    """Returns a lower number for a name that is more commonly the special folder's."""
    names = [*_known_names().purposes, _comparable(name)]
    return names.index(names[-1])


def _comparable(name: str) -> str:
    """Removes differences of case, accents, character width, and spacing or hyphens."""
    letters = name.lower()
    if not letters.isascii():
        letters = unicodedata.normalize("NFKD", name).casefold().replace("ı", "i")
        letters = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"[\s_\u200c\u2010-\u2015-]+", " ", letters).strip()


@cache
def _known_names() -> _KnownNames:
    data = tomllib.loads(Path(__file__).with_name("folder_names.toml").read_text("utf-8"))
    purposes: dict[str, str] = {}
    words: list[str] = []
    fragments: list[str] = []
    for language in data.values():
        words += map(_comparable, language.pop("unwanted_words", ()))
        fragments += map(_comparable, language.pop("unwanted_fragments", ()))
        for purpose, names in language.items():
            for name in names:
                purposes.setdefault(_comparable(name), purpose)
    words += (name for name, purpose in purposes.items() if purpose in ("junk", "trash"))
    any_word, any_fragment = ("|".join(map(re.escape, hints)) for hints in (words, fragments))
    unwanted = re.compile(f"(?<!{_LETTER})(?:{any_word})(?!{_LETTER})|{any_fragment}")
    return _KnownNames(purposes, unwanted)
