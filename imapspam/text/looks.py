"""Works out from an element's style, and its parent's look, whether its text can be seen."""

import re
from typing import NamedTuple

from imapspam.text.css import (
    BASE_FONT_PIXELS,
    Colour,
    Style,
    Variables,
    colour,
    declarations,
    lengths,
    simplified,
    with_variables,
)

TINY_PIXELS = 4  # text or a clipping box up to this size shows nothing legible
FAINT = 0.1  # the largest difference from the background, of 1, that goes unnoticed
OFF_THE_EDGE_PIXELS = -500  # to the left of or above where it would be
FAR_AWAY_PIXELS = 2000  # to either side

BLACK, WHITE = Colour(0, 0, 0), Colour(1, 1, 1)

# Tables grow to fit their content, whatever size they are given.
_TABLE_PARTS = {"table", "thead", "tbody", "tfoot", "tr", "td", "th"}
_TAKES_BACKGROUND = {*_TABLE_PARTS, "body", "marquee"}
_NOT_DISPLAYED = {"datalist", "rp", "desc", "metadata", "defs"}  # the last three are of SVG
_WHOLE_PAGE = {"html", "body"}
_FROM_PARENT = {"", "inherit", "unset", "currentcolor"}
_FUNCTION = re.compile(r"(?<![\w-])([\w-]+)\(([^)]{0,100})")
_TERM = re.compile(r"[#\w-]+(?:\([^)]{0,100}\))?")
_BARE_HEX = re.compile(r"[0-9a-f]{6}")
_FONT_SIZE = re.compile(r"(?<![\w.])(?:[\d.]{1,20}[a-z%]+|0(?![\d.])|small|medium|large)")
_SIZE_KEYWORD = re.compile(r"(?:small|medium|large|initial)\b")


class Look(NamedTuple):
    """What an element hands down to its text and its children."""

    removed: bool = False  # not displayed, clipped or off the screen; no child can undo that
    invisible: bool = False
    indented_away: bool = False
    opacity: float = 1.0
    font_pixels: float = BASE_FONT_PIXELS
    ink: Colour | None = BLACK  # None where it is not known
    paper: Colour | None = WHITE  # None where it is not known, as over a picture
    variables: Variables = ()

    def is_absent(self) -> bool:
        """Says whether text is hidden in some way other than by its colour."""
        return (
            self.removed
            or self.invisible
            or self.indented_away
            or self.opacity <= FAINT
            or self.font_pixels <= TINY_PIXELS
        )

    def blends_in(self) -> bool:
        if not self.ink:
            return False
        contrast = 1.0
        if self.paper:
            contrast = max(abs(a - b) for a, b in zip(self.ink[:3], self.paper[:3], strict=True))
        return contrast * self.ink.alpha * self.opacity <= FAINT


def style_of(tag: str, attributes: dict[str, str | None]) -> Style:
    """Returns the winning value of each property, with old attributes such as `bgcolor`."""
    style = _implied_style(tag, attributes)
    found = declarations(simplified(attributes.get("style") or ""))
    for name, value, _ in sorted(found, key=lambda declaration: bool(declaration.important)):
        if name == "background":
            style["background-color"] = style["background-image"] = value
        elif name == "font":
            if size := _FONT_SIZE.search(value):
                style["font-size"] = size[0]
        else:
            style[name.removeprefix("-webkit-")] = value
    return style


def _implied_style(tag: str, attributes: dict[str, str | None]) -> Style:
    style = {}
    is_closed = tag == "dialog" and "open" not in attributes
    if "hidden" in attributes or is_closed or tag in _NOT_DISPLAYED:
        style["display"] = "none"
    if tag in ("details", "summary") and "open" not in attributes:
        style["visibility"] = "hidden" if tag == "details" else "visible"
    elif tag == "a" and "href" in attributes:
        style["color"] = "blue"
    elif tag in ("font", "body"):
        style["color"] = _old_colour(attributes.get("color" if tag == "font" else "text"))
        if attributes.get("size"):
            style["font-size"] = "medium"  # even size 1 is legible
    if tag in _TAKES_BACKGROUND:
        style["background-color"] = _old_colour(attributes.get("bgcolor"))
        if attributes.get("background"):
            style["background-image"] = "url()"
    return style


def _old_colour(value: str | None) -> str:
    value = (value or "").strip().lower()
    return f"#{value}" if _BARE_HEX.fullmatch(value) else value


def look_of(tag: str, style: Style, parent: Look) -> Look:
    if parent.removed or not style:
        return parent
    style, variables = with_variables(style, parent.variables)
    font_pixels = _font_pixels(style.get("font-size", ""), parent.font_pixels)
    ink = _ink(style, parent.ink)
    paper = _paper(style, ink, parent.paper)
    if tag in _WHOLE_PAGE:  # clients put the content in a page of their own, so it stays shown
        return parent._replace(font_pixels=font_pixels, ink=ink, paper=paper, variables=variables)
    visibility, indent = style.get("visibility"), style.get("text-indent")
    return Look(
        removed=_is_removed(tag, style),
        invisible=visibility in ("hidden", "collapse")
        or (parent.invisible and visibility not in ("visible", "initial")),
        indented_away=_is_away(indent) if indent else parent.indented_away,
        opacity=parent.opacity * _opacity(style),
        font_pixels=font_pixels,
        ink=ink,
        paper=paper,
        variables=variables,
    )


def _font_pixels(value: str, inherited: float) -> float:
    if sizes := lengths(value, em=inherited, whole=inherited):
        return max(sizes) if max(sizes) >= 0 else inherited
    return BASE_FONT_PIXELS if _SIZE_KEYWORD.search(value) else inherited


def _ink(style: Style, inherited: Colour | None) -> Colour | None:
    if style.get("text-shadow", "none") != "none" or style.get("background-clip") == "text":
        return None  # the letters are drawn by something other than their colour
    value = style.get("text-fill-color") or style.get("color", "")
    if value in _FROM_PARENT:
        return inherited
    return BLACK if value == "initial" else colour(value)


def _paper(style: Style, ink: Colour | None, behind: Colour | None) -> Colour | None:
    image, value = style.get("background-image", ""), style.get("background-color", "")
    if "url(" in image or "gradient(" in image:
        return None
    if value in _FROM_PARENT or value in ("none", "initial"):
        return ink if value == "currentcolor" else behind
    paint = next(filter(None, map(colour, _TERM.findall(value))), None)
    if not paint or paint.alpha == 1:
        return paint
    if not behind:
        return None
    red, green, blue = (
        over * paint.alpha + under * (1 - paint.alpha)
        for over, under in zip(paint[:3], behind[:3], strict=True)
    )
    return Colour(red, green, blue)


def _opacity(style: Style) -> float:
    values = [style.get("opacity", ""), *_arguments(style.get("filter", ""), "opacity")]
    return min([1.0, *lengths(" ".join(values), whole=1)])


def _is_removed(tag: str, style: Style) -> bool:
    return (
        style.get("display") == "none"
        or style.get("content-visibility") == "hidden"
        or (tag not in _TABLE_PARTS and _overflows_a_tiny_box(style))
        or _is_clipped(style)
        or _is_shrunk(style)
        or _is_off_screen(style)
    )


def _overflows_a_tiny_box(style: Style) -> bool:
    overflow = style.get("overflow") or style.get("overflow-y") or style.get("overflow-x")
    if overflow in (None, "visible"):
        return False

    def sizes(*names: str) -> list[float]:
        return lengths(" ".join(style.get(name, "") for name in names))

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
    for shape, arguments in _FUNCTION.findall(style.get("clip-path", "")):
        sizes = lengths(arguments.partition("round")[0], whole=1000) or [1000 * (shape != "inset")]
        if shape == "inset":
            top, right, bottom, left = (sizes * 4)[:4] if len(sizes) != 3 else (*sizes, sizes[1])
            return max(top + bottom, left + right) >= 1000
        if shape == "polygon":
            return len(set(sizes[::2])) == 1 or len(set(sizes[1::2])) == 1
        return shape in ("circle", "ellipse") and sizes[0] <= TINY_PIXELS
    return False


def _is_shrunk(style: Style) -> bool:
    values = [style.get("scale", ""), *_arguments(style.get("transform", ""), "scale")]
    factors = lengths(" ".join(values), whole=1)
    factors += filter(None, lengths(style.get("zoom", ""), whole=1))  # a zoom of 0 means 1
    return any(abs(factor) * BASE_FONT_PIXELS <= TINY_PIXELS for factor in factors)


def _is_off_screen(style: Style) -> bool:
    names = ["margin", "margin-left", "margin-top", "translate"]
    if style.get("position") in ("absolute", "fixed", "relative"):
        names += ["left", "right", "top", "bottom", "inset"]
    offsets = [style[name] for name in names if name in style]
    return _is_away(" ".join([*offsets, *_arguments(style.get("transform", ""), "translate")]))


def _is_away(offsets: str) -> bool:
    return any(not OFF_THE_EDGE_PIXELS < pixels < FAR_AWAY_PIXELS for pixels in lengths(offsets))


def _arguments(value: str, function: str) -> list[str]:
    """Returns the arguments of each call of a function or its variants, such as `scalex`."""
    return [found for name, found in _FUNCTION.findall(value) if name.startswith(function)]
