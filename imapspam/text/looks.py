"""Works out from an element's style, and its parent's look, whether its text can be seen."""

import colorsys
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import starmap
from operator import sub
from pathlib import Path
from typing import NamedTuple

from imapspam.text.css import BASE_FONT_PIXELS, Style, cascaded, lengths

TINY_PIXELS = 4  # text or a clipping box up to this size shows nothing legible
FAINT = 0.1  # the largest difference from the background, of 1, that goes unnoticed
OFF_THE_EDGE_PIXELS = -500  # to the left of or above where it would be
FAR_AWAY_PIXELS = 2000  # to either side
SHAPE_PIXELS = 1000  # the size that a box is taken to have when a shape clips it
# On paper that is at least this bright, ink that is at most this bright always shows.
DARKEST_PLAIN_PAPER, LIGHTEST_PLAIN_INK = 0.8, 0.68

_NOT_DISPLAYED = {"datalist", "rp", "desc", "metadata", "defs"}  # the last three are of SVG
_WHILE_CLOSED = {
    "dialog": "display:none;",
    "details": "visibility:hidden;",
    "summary": "visibility:visible;",
}
HIDING_TAGS = {*_NOT_DISPLAYED, *_WHILE_CLOSED}  # even with no attributes
_TABLE_PARTS = {"table", "thead", "tbody", "tfoot", "tr", "td", "th"}
_WITH_BACKGROUND = {*_TABLE_PARTS, "body", "marquee"}
_OFFSETS = {"margin", "margin-left", "margin-top", "translate"}
_POSITIONED_OFFSETS = {*_OFFSETS, "left", "right", "top", "bottom", "inset"}
_FROM_PARENT = {"", "inherit", "unset", "currentcolor"}
# Sizes and positions are left out, since they hide nothing without one of these.
_HIDING_DECLARATION = re.compile(
    r""";\s*+(?:-webkit-)?(
        color|text-fill-color|background(?:-color)?|font(?:-size)?|display|(?:content-)?visibility
        |opacity|filter|overflow(?:-[xy])?|clip(?:-path)?|transform|scale|zoom|translate
        |(?:margin(?:-left|-top)?|left|right|top|bottom|inset|text-indent)
        (?![\s:]*+(?:(?:\d\d?px|0|auto)\s*+)++(?:[;!]|$))  # a few pixels, as most are
    )\s*+:\s*+([^;!]*)""",
    re.VERBOSE,
)
_TERM = re.compile(r"[#\w-]+(?:\([^)]*\))?")
_FUNCTION = re.compile(r"(?<![\w-])([\w-]+)\(([^)]*)")
_HEX = re.compile(r"#(?:[0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})")
_BARE_HEX = re.compile(r"[0-9a-fA-F]{6}")
_LEGIBLE_SIZE = re.compile(r"(?:small|medium|large|initial)\b|var\(")


class Colour(NamedTuple):
    """Each part runs from 0 to 1."""

    red: float
    green: float
    blue: float
    alpha: float = 1.0

    @property
    def brightness(self) -> float:
        return (self.red + self.green + self.blue) / 3


BLACK, WHITE = Colour(0, 0, 0), Colour(1, 1, 1)


class Look(NamedTuple):
    """What an element hands down to its text and its children."""

    removed: bool = False  # not displayed, clipped or off the screen; no child can undo that
    invisible: bool = False
    indented_away: bool = False
    opacity: float = 1.0
    font_pixels: float = BASE_FONT_PIXELS
    ink: Colour | None = BLACK  # None where it is not known
    paper: Colour | None = WHITE  # None where it is not known, as over a picture

    def gap(self) -> str | None:
        """Returns what is seen in place of text that is hidden, or None if it is not."""
        is_gone = self.removed or self.invisible or self.indented_away
        if is_gone or self.font_pixels <= TINY_PIXELS or self.opacity <= FAINT:
            return ""
        if not self.ink:
            return None
        contrast = 1.0
        if self.paper:
            contrast = max(map(abs, map(sub, self.ink[:3], self.paper[:3])))
        return " " if contrast * self.ink.alpha * self.opacity <= FAINT else None


PLAIN_LOOK = Look()
_BARELY_SHOWN = Look(
    font_pixels=TINY_PIXELS + 0.001,
    ink=Colour(LIGHTEST_PLAIN_INK, LIGHTEST_PLAIN_INK, LIGHTEST_PLAIN_INK),
    paper=Colour(DARKEST_PLAIN_PAPER, DARKEST_PLAIN_PAPER, DARKEST_PLAIN_PAPER),
)


@lru_cache(4096)
def may_hide(declarations: str) -> bool:
    """Says whether any of these could help to hide text, with whatever other styles.

    Text with no such declaration around it is shown, so its look need not be worked out.
    """
    if "/*" in declarations or "\\" in declarations:
        return True  # comments and escapes may disguise anything
    return any(starmap(_may_hide, _HIDING_DECLARATION.findall(f";{declarations.lower()}")))


@lru_cache(4096)
def _may_hide(name: str, value: str) -> bool:
    """Tries a declaration on text that barely shows, in a flat box that can be moved."""
    style = {"position": "absolute", "height": "0", **cascaded([f"{name}:{value}"])}
    look = _look_of("div", style, _BARELY_SHOWN)
    ink, paper = look.ink or BLACK, look.paper or WHITE
    return (
        look.gap() is not None
        or look.opacity * ink.alpha < 1
        or round(ink.brightness, 3) > LIGHTEST_PLAIN_INK
        or round(paper.brightness, 3) < DARKEST_PLAIN_PAPER
    )


def implied_declarations(tag: str, attributes: Mapping[str, str | None]) -> str:
    """Returns as CSS what an element's tag and old attributes, such as `bgcolor`, say."""
    css = "display:none;" if "hidden" in attributes or tag in _NOT_DISPLAYED else ""
    if tag in _WHILE_CLOSED and "open" not in attributes:
        css += _WHILE_CLOSED[tag]
    elif tag == "a" and "href" in attributes:
        css += "color:blue;"
    elif tag in ("font", "body"):
        css += _old_colour("color", attributes.get("color" if tag == "font" else "text"))
        if attributes.get("size"):
            css += "font-size:medium;"  # even size 1 is legible
    if tag in _WITH_BACKGROUND:
        if "bgcolor" in attributes:
            css += _old_colour("background-color", attributes["bgcolor"])
        if attributes.get("background"):
            css += "background-image:url();"
    return css


def _old_colour(name: str, value: str | None) -> str:
    value = (value or "").partition(";")[0].strip()
    return value and f"{name}:{'#' if _BARE_HEX.fullmatch(value) else ''}{value};"


@lru_cache(4096)  # mail repeats a few styles over and over
def look_of(tag: str, blocks: tuple[str, ...], parent: Look) -> Look:
    """`blocks` are the element's declarations, the weakest first."""
    return _look_of(tag, cascaded(blocks), parent)


def _look_of(tag: str, style: Style, parent: Look) -> Look:
    if parent.removed or not style:
        return parent
    font_pixels = _font_pixels(style.get("font-size", ""), parent.font_pixels)
    ink = _ink(style, parent.ink)
    paper = _paper(style, ink, parent.paper)
    if tag in ("html", "body"):  # clients put the content in a page of their own, which is shown
        return Look(font_pixels=font_pixels, ink=ink, paper=paper)
    visibility, indent = style.get("visibility"), style.get("text-indent")
    return Look(
        _is_removed(tag, style),
        visibility in ("hidden", "collapse")
        or (parent.invisible and visibility not in ("visible", "initial")),
        _is_away(indent) if indent else parent.indented_away,
        parent.opacity * min([1.0, *_factors(style, "opacity", "filter")]),
        font_pixels,
        ink,
        paper,
    )


@lru_cache(1024)
def _font_pixels(value: str, inherited: float) -> float:
    if _LEGIBLE_SIZE.search(value):
        return BASE_FONT_PIXELS
    size = max(lengths(value, em=inherited, whole=inherited), default=inherited)
    return size if size >= 0 else inherited


def _ink(style: Style, inherited: Colour | None) -> Colour | None:
    if style.get("text-shadow", "none") != "none" or style.get("background-clip") == "text":
        return None  # the letters are drawn by something other than their colour
    value = style.get("text-fill-color") or style.get("color", "")
    if value in _FROM_PARENT:
        return inherited
    return BLACK if value == "initial" else _colour(value)


def _paper(style: Style, ink: Colour | None, behind: Colour | None) -> Colour | None:
    image, value = style.get("background-image", ""), style.get("background-color", "")
    if "url(" in image or "gradient(" in image:
        return None
    if value in _FROM_PARENT or value in ("none", "initial"):
        return ink if value == "currentcolor" else behind
    paint = next(filter(None, map(_colour, _TERM.findall(value))), None)
    if not paint or paint.alpha == 1:
        return paint
    if not behind:
        return None
    parts = zip(paint[:3], behind[:3], strict=True)
    return Colour(*(over * paint.alpha + under * (1 - paint.alpha) for over, under in parts))


@lru_cache(1024)
def _colour(value: str) -> Colour | None:
    """Returns None for a value that is no colour, or not one that can be compared."""
    if value.isalpha():
        value = _named_colours().get(value, "")
    if _HEX.fullmatch(value):
        digits = value[1:] if len(value) > 5 else "".join(2 * digit for digit in value[1:])
        return Colour(*[byte / 255 for byte in bytes.fromhex(digits)])
    function, _, arguments = value.partition("(")
    if "(" in arguments:
        return None
    if function in ("rgb", "rgba") and len(parts := lengths(arguments, whole=255)) in (3, 4):
        parts = [part / 255 for part in parts[:3]]
    elif function in ("hsl", "hsla") and len(parts := lengths(arguments, whole=100)) in (3, 4):
        parts = list(colorsys.hls_to_rgb(parts[0] / 360, parts[2] / 100, parts[1] / 100))
    else:
        return None
    return Colour(*[min(max(part, 0), 1) for part in parts + lengths(arguments, whole=1)[3:]])


@cache
def _named_colours() -> dict[str, str]:
    table = Path(__file__).with_name("colours.txt").read_text("ascii")
    return dict(re.findall(r"(\w+)(#\w+)", table))


def _is_removed(tag: str, style: Style) -> bool:
    """Says whether the element's whole box is out of sight."""
    if style.get("display") == "none" or style.get("content-visibility") == "hidden":
        return True
    overflow = style.get("overflow") or style.get("overflow-y") or style.get("overflow-x")
    # Tables grow to fit their content, whatever size they are given.
    if overflow not in (None, "visible") and tag not in _TABLE_PARTS and _is_tiny_box(style):
        return True
    is_positioned = style.get("position") in ("absolute", "fixed", "relative")
    offsets = _POSITIONED_OFFSETS if is_positioned else _OFFSETS
    if any(_is_away(style[name]) for name in offsets.intersection(style)):
        return True
    if style.keys().isdisjoint(("transform", "scale", "zoom", "clip", "clip-path")):
        return False
    zooms = filter(None, lengths(style.get("zoom", ""), whole=1))  # a zoom of 0 means 1
    scales = [*_factors(style, "scale", "transform"), *zooms]
    return (
        any(abs(scale) * BASE_FONT_PIXELS <= TINY_PIXELS for scale in scales)
        or _is_away(_arguments(style.get("transform", ""), "translate"))
        or _is_clipped(style)
    )


def _is_tiny_box(style: Style) -> bool:
    def sizes(*names: str) -> list[float]:
        return lengths(" ".join([style[name] for name in names if name in style]))

    if any(size > TINY_PIXELS for size in sizes("min-height", "min-width", "padding-bottom")):
        return False
    has_no_lines = sizes("line-height") == [0] and "height" not in style
    return has_no_lines or any(
        0 <= size <= TINY_PIXELS for size in sizes("height", "max-height", "width", "max-width")
    )


def _is_clipped(style: Style) -> bool:
    if len(edges := lengths(style.get("clip", ""))) == 4:
        top, right, bottom, left = edges
        return min(bottom - top, right - left) <= TINY_PIXELS
    shape = _FUNCTION.match(style.get("clip-path", ""))
    sizes = lengths(shape[2].partition("round")[0], whole=SHAPE_PIXELS) if shape else []
    if not shape or not sizes:
        return False
    if shape[1] == "inset":
        top, right, bottom, left = (*sizes, sizes[1]) if len(sizes) == 3 else (sizes * 4)[:4]
        return max(top + bottom, left + right) >= SHAPE_PIXELS
    if shape[1] == "polygon":  # whose corners lie on one line
        return len(set(sizes[::2])) == 1 or len(set(sizes[1::2])) == 1
    return shape[1] in ("circle", "ellipse") and sizes[0] <= TINY_PIXELS


@lru_cache(1024)
def _is_away(offsets: str) -> bool:
    return any(not OFF_THE_EDGE_PIXELS < pixels < FAR_AWAY_PIXELS for pixels in lengths(offsets))


def _factors(style: Style, name: str, holder: str) -> list[float]:
    """Reads a property that is also a function of another, as `scale` is of `transform`."""
    if name not in style and holder not in style:
        return []
    return lengths(f"{style.get(name, '')} {_arguments(style.get(holder, ''), name)}", whole=1)


def _arguments(value: str, function: str) -> str:
    """Returns the arguments of each call of a function or its variants, such as `scalex`."""
    return " ".join(found for name, found in _FUNCTION.findall(value) if name.startswith(function))
