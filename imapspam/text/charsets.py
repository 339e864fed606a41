"""The one place where bytes become text."""

import logging
import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bs4.dammit import UnicodeDammit

# These charsets spell other scripts with ASCII bytes.
_SHIFTING_LABEL = re.compile(r"(?i)utf-?(?:7|16|32)|2022|^hz")
# Mail clients take these labels to mean a later charset, which has more characters.
_WIDER_CHARSETS = {
    "iso-8859-1": "windows-1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "big5hkscs",
    "shift_jis": "cp932",
    "euc-kr": "cp949",
}


def to_text(data: bytes, label: str = "") -> str:
    """Decodes `data` by its charset label, or by a guess where the label is missing or wrong."""
    if data.isascii() and b"\x1b" not in data and not _SHIFTING_LABEL.search(label):
        return data.decode("ascii")
    labels = [label] if data.isascii() else [label, "utf-8"]
    text = _decoder()(data, user_encodings=list(filter(None, labels))).unicode_markup or ""
    return text.encode("utf-8", "replace").decode()  # UTF-7 can spell half a character


@cache
def _decoder() -> type["UnicodeDammit"]:
    """Loads the library on first use, as that is slow and ASCII needs none of it."""
    from bs4.dammit import UnicodeDammit

    class Decoder(UnicodeDammit):
        CHARSET_ALIASES = UnicodeDammit.CHARSET_ALIASES | _WIDER_CHARSETS

        def find_codec(self, charset: str) -> str | None:
            # Python knows Punycode by this name, but it is no charset and takes quadratic time.
            codec = super().find_codec(charset)
            return None if codec and "punycode" in codec else codec

    logging.getLogger("bs4.dammit").disabled = True  # it warns of every damaged message
    return Decoder
