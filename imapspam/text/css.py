"""Reads the few CSS declarations and values that decide whether text can be seen."""

import re
from functools import lru_cache
from typing import NamedTuple

Style = dict[str, str]
Variables = tuple[tuple[str, str], ...]

MAX_VARIABLES = 100
MAX_VALUE_CHARACTERS = 200
BASE_FONT_PIXELS = 16.0
PAGE_PIXELS = 800.0  # what a length in per cent of the page is taken to be a share of

_PIXELS_PER_UNIT = {
    "": 1,
    "px": 1,
    "pt": 4 / 3,
    "pc": 16,
    "in": 96,
    "cm": 37.8,
    "mm": 3.78,
    "q": 0.945,
    **dict.fromkeys(("vw", "vh", "vmin", "vmax"), PAGE_PIXELS / 100),
    "rem": BASE_FONT_PIXELS,
}
_EMS_PER_UNIT = {"em": 1, "ex": 0.5, "ch": 0.5}
_LENGTH = re.compile(
    r"(?<![\w.#])([+-]?(?:\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})(?:e-?\d\d?)?)([a-z%]*)"
)
# Comments, and the strings and addresses in which a brace or a semicolon means nothing.
_OPAQUE = re.compile(
    r"""(?is)/\*.*?(?:\*/|\Z)|"[^"\n]*"?|'[^'\n]*'?|url\((?:\s*"[^"\n]*"|\s*'[^'\n]*')?[^)]*\)?"""
)
_PLAIN_STRING = re.compile(r"""(["'])[^{};,\\]*\1""")
_ESCAPE = re.compile(r"\\(?:0{0,4}([2-7][0-9a-f])\s?|([g-z-]))")
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,((?:[^()]|\([^()]*\))*+))?\)")
_DECLARATION = re.compile(
    r""";\s*(
        display|visibility|content-visibility|opacity|filter|font|font-size|line-height
        |color|-webkit-text-fill-color|text-shadow|background(?:-color|-image)?
        |(?:-webkit-)?(?:background-clip|clip-path|transform)|clip|scale|zoom|translate
        |overflow(?:-[xy])?|(?:max-|min-)?(?:height|width)|padding-bottom
        |position|left|right|top|bottom|inset|margin(?:-left|-top)?|text-indent|--[\w-]+
    )\s*:([^;!]*)(!\s*important)?""",
    re.VERBOSE,
)


class Declaration(NamedTuple):
    name: str
    value: str
    important: str  # empty, or the words that make it so


class Colour(NamedTuple):
    """Each part runs from 0 to 1."""

    red: float
    green: float
    blue: float
    alpha: float = 1.0


def simplified(css: str) -> str:
    """Drops comments and addresses, so that every brace and semicolon that is left is syntax."""
    return _OPAQUE.sub(_without_syntax, css)


def _without_syntax(found: re.Match[str]) -> str:
    if found[0][0] == "/":
        return ""
    if found[0][0] in "uU":
        return "url()"
    return found[0] if _PLAIN_STRING.fullmatch(found[0]) else '""'


def declarations(block: str) -> list[Declaration]:
    """Returns those of a simplified block that bear on visibility, in lower case."""
    block = block.lower()
    if "\\" in block:
        block = _ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)), block).lower()
    return [
        Declaration(name, value.strip()[:MAX_VALUE_CHARACTERS], important)
        for name, value, important in _DECLARATION.findall(f";{block}")
    ]


def with_variables(style: Style, inherited: Variables) -> tuple[Style, Variables]:
    """Returns the style with each `var()` filled in, and the variables that its children get."""
    if not any(name.startswith("--") or "var(" in value for name, value in style.items()):
        return style, inherited
    known, filled = dict(inherited), {}
    for name in sorted(style, key=lambda name: not name.startswith("--")):
        value = _VARIABLE.sub(lambda use: known.get(use[1], use[2] or "").strip(), style[name])
        filled[name] = value[:MAX_VALUE_CHARACTERS]
        if name.startswith("--") and len(known) < MAX_VARIABLES:
            known[name] = filled[name]
    return filled, tuple(known.items())


def lengths(value: str, em: float = BASE_FONT_PIXELS, whole: float = PAGE_PIXELS) -> list[float]:
    """Returns each length in a value in pixels. `whole` is the length of 100%."""
    found = []
    for number, unit in _LENGTH.findall(value):
        if unit == "%":
            found.append(float(number) * whole / 100)
        elif unit in _EMS_PER_UNIT:
            found.append(float(number) * _EMS_PER_UNIT[unit] * em)
        elif unit in _PIXELS_PER_UNIT:
            found.append(float(number) * _PIXELS_PER_UNIT[unit])
    return found


def colour(value: str) -> Colour | None:
    """Returns None for a value that is no colour, or not one that can be compared."""
    return _parsed_colour(value) if 0 < len(value) < 100 else None


@lru_cache(512)
def _parsed_colour(value: str) -> Colour | None:
    from tinycss2.color4 import parse_color  # type: ignore[import-untyped]

    try:
        parsed = parse_color(value).to("srgb")
        return Colour(*(min(max(part or 0, 0), 1) for part in (*parsed.coordinates, parsed.alpha)))
    except (AttributeError, NotImplementedError, ArithmeticError, ValueError, LookupError):
        return None
