"""Works out from an element's style, and its parent's look, whether its text can be seen."""

import re
from functools import lru_cache
from typing import NamedTuple

from imapspam.text.boxes import TABLE_PARTS, TINY_PIXELS, arguments_of, is_away, is_removed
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

Attributes = dict[str, str | None]

MAX_REMEMBERED_CHARACTERS = 1000  # of an element's styling, which bounds the cache
FAINT = 0.1  # the largest difference from the background, of 1, that goes unnoticed

BLACK, WHITE = Colour(0, 0, 0), Colour(1, 1, 1)

_TAKES_BACKGROUND = {*TABLE_PARTS, "body", "marquee"}
_NOT_DISPLAYED = {"datalist", "rp", "desc", "metadata", "defs"}  # the last three are of SVG
STYLED_TAGS = {*_NOT_DISPLAYED, "dialog", "details", "summary"}  # even with no attributes
_STYLING_ATTRIBUTES = {"style", "hidden", "open", "color", "text", "size", "bgcolor", "background"}
_WHOLE_PAGE = {"html", "body"}
_FROM_PARENT = {"", "inherit", "unset", "currentcolor"}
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

    def gap(self) -> str | None:
        """Returns what is seen in place of text that is hidden, or None if it is not."""
        is_small = self.font_pixels <= TINY_PIXELS
        if (
            self.removed
            or self.invisible
            or self.indented_away
            or is_small
            or self.opacity <= FAINT
        ):
            return ""
        return " " if self._blends_in() else None

    def _blends_in(self) -> bool:
        if not self.ink:
            return False
        contrast = 1.0
        if self.paper:
            contrast = max(abs(a - b) for a, b in zip(self.ink[:3], self.paper[:3], strict=True))
        return contrast * self.ink.alpha * self.opacity <= FAINT


def appearance(tag: str, attributes: Attributes, parent: Look) -> tuple[Look, str | None]:
    """Returns the look of an element, and its `gap`."""
    if tag == "a" and "href" not in attributes:
        tag = "span"
    styling = tuple([item for item in attributes.items() if item[0] in _STYLING_ATTRIBUTES])
    if sum([len(value) for _, value in styling if value]) > MAX_REMEMBERED_CHARACTERS:
        return _appearance.__wrapped__(tag, styling, parent)
    return _appearance(tag, styling, parent)


@lru_cache(2048)  # mail repeats a few styles over and over
def _appearance(
    tag: str, styling: tuple[tuple[str, str | None], ...], parent: Look
) -> tuple[Look, str | None]:
    look = _look_of(tag, _style_of(tag, dict(styling)), parent)
    return look, look.gap()


def _style_of(tag: str, attributes: Attributes) -> Style:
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


def _implied_style(tag: str, attributes: Attributes) -> Style:
    style = {}
    is_closed = tag == "dialog" and "open" not in attributes
    if "hidden" in attributes or is_closed or tag in _NOT_DISPLAYED:
        style["display"] = "none"
    if tag in ("details", "summary") and "open" not in attributes:
        style["visibility"] = "hidden" if tag == "details" else "visible"
    elif tag == "a":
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


def _look_of(tag: str, style: Style, parent: Look) -> Look:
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
        removed=is_removed(tag, style),
        invisible=visibility in ("hidden", "collapse")
        or (parent.invisible and visibility not in ("visible", "initial")),
        indented_away=is_away(indent) if indent else parent.indented_away,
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
    values = [style.get("opacity", ""), *arguments_of(style.get("filter", ""), "opacity")]
    return min([1.0, *lengths(" ".join(values), whole=1)])
