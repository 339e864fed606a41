"""The one place where bytes become text."""

import codecs
import re
from contextlib import suppress
from functools import lru_cache

# What mail is really written in. The label's own charset is always a candidate too.
CANDIDATES = (
    *("utf-8", "gb18030", "big5hkscs", "hz", "cp1252", "cp1250", "cp1251", "koi8-r"),
    *("cp932", "euc_jis_2004", "iso2022_jp_2", "cp949", "utf-16"),
)
# A label is overruled only by a guess this many times as sure, and never by one near zero.
LABEL_ADVANTAGE, MIN_CONFIDENCE = 3, 0.004
# Text in another charset is almost never valid in these, so a fit needs no second opinion.
SELF_PROVING = {"utf-8": "utf-8", "gb2312": "gb18030", "iso-2022-jp": "iso2022_jp_2"}
SAMPLE_BYTES = 240

_NOT_PLAIN = re.compile(rb"[\x80-\xff\x1b]|~\{")
_TELLING_LINE = re.compile(rb"(?m)^.*?(?:[\x80-\xff].?){10}.*")


def to_text(data: bytes, label: str = "") -> str:
    """Decode `data`, whose charset label may be right, wrong, unknown or empty."""
    shifted = b"\x1b" in data or b"~{" in data or label.lower().startswith(("utf-7", "utf-16"))
    if data.isascii() and not shifted:
        return data.decode("ascii")
    unusual = _NOT_PLAIN.search(data)
    charset = _charset(_sample(data, unusual.start() if unusual else 0), label)
    return data.decode(charset, "replace").removeprefix("\ufeff")


def _sample(data: bytes, first_unusual: int) -> bytes:
    """One line if one will do: mailers wrap inside characters, which rules out the true charset."""
    window = data[max(first_unusual - 40, 0) :][:2000]
    line = _TELLING_LINE.search(window) if first_unusual or data[:1] < b"\xfe" else None
    return (line[0] if line else window)[:SAMPLE_BYTES]


@lru_cache(256)
def _charset(sample: bytes, label: str) -> str:
    is_seven_bit = label.lower() == "iso-2022-jp"
    if label.lower() in SELF_PROVING and sample.isascii() == is_seven_bit:
        with suppress(UnicodeDecodeError):
            codecs.getincrementaldecoder(label)().decode(sample)
            return SELF_PROVING[label.lower()]

    import chardet  # slow to load, and most mail is ASCII
    from chardet.registry import lookup_encoding

    declared = lookup_encoding(label) if label.isprintable() else None
    declared = None if declared == "ascii" else declared
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        compat_names=False,
        include_encodings={*CANDIDATES, declared or "utf-8"},
        no_match_encoding=None,
    )
    confidence = {guess["encoding"]: guess["confidence"] for guess in guesses}
    best = guesses[0]["encoding"]
    if declared and confidence[best] < max(
        LABEL_ADVANTAGE * confidence.get(declared, 0), MIN_CONFIDENCE
    ):
        return declared
    return best or declared or "utf-8"
