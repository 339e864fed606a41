"""Whether a style takes an element's whole box out of sight."""

import re

from imapspam.text.css import BASE_FONT_PIXELS, Style, lengths

TINY_PIXELS = 4  # text or a clipping box up to this size shows nothing legible
OFF_THE_EDGE_PIXELS = -500  # to the left of or above where it would be
FAR_AWAY_PIXELS = 2000  # to either side
SHAPE_PIXELS = 1000  # the size that a box is taken to have when a shape clips it

# Tables grow to fit their content, whatever size they are given.
TABLE_PARTS = {"table", "thead", "tbody", "tfoot", "tr", "td", "th"}
_FUNCTION = re.compile(r"(?<![\w-])([\w-]+)\(([^)]{0,100})")


def is_removed(tag: str, style: Style) -> bool:
    return (
        style.get("display") == "none"
        or style.get("content-visibility") == "hidden"
        or (tag not in TABLE_PARTS and _overflows_a_tiny_box(style))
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
    if "clip" in style and len(edges := lengths(style["clip"])) == 4:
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


def _is_shrunk(style: Style) -> bool:
    if style.keys().isdisjoint(("scale", "transform", "zoom")):
        return False
    values = [style.get("scale", ""), *arguments_of(style.get("transform", ""), "scale")]
    factors = lengths(" ".join(values), whole=1)
    factors += filter(None, lengths(style.get("zoom", ""), whole=1))  # a zoom of 0 means 1
    return any(abs(factor) * BASE_FONT_PIXELS <= TINY_PIXELS for factor in factors)


def _is_off_screen(style: Style) -> bool:
    names = ["margin", "margin-left", "margin-top", "translate"]
    if style.get("position") in ("absolute", "fixed", "relative"):
        names += ["left", "right", "top", "bottom", "inset"]
    offsets = [style[name] for name in names if name in style]
    return is_away(" ".join([*offsets, *arguments_of(style.get("transform", ""), "translate")]))


def is_away(offsets: str) -> bool:
    return any(not OFF_THE_EDGE_PIXELS < pixels < FAR_AWAY_PIXELS for pixels in lengths(offsets))


def arguments_of(value: str, function: str) -> list[str]:
    """Returns the arguments of each call of a function or its variants, such as `scalex`."""
    return [found for name, found in _FUNCTION.findall(value) if name.startswith(function)]
