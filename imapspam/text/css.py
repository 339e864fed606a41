"""Finds the CSS declarations that reach each element, of those that decide what can be seen."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

Style = dict[str, str]
Elements = dict[int, LexborNode]  # by their `mem_id`

MAX_VALUE_CHARACTERS = 200
# Matching a page's selectors stops after this many steps, each of about a nanosecond.
MAX_STEPS = 600_000_000
STEPS_PER_ELEMENT = 500  # to handle one in Python
BASE_FONT_PIXELS = 16.0
PAGE_PIXELS = 800.0  # what a length in per cent of the page is taken to be a share of


class Screen(NamedTuple):
    width: int  # in pixels
    scheme: str


SCREENS = DESKTOP, PHONE = Screen(1280, "light"), Screen(320, "dark")


class Rule(NamedTuple):
    selector: str
    block: str  # its declarations
    screens: tuple[Screen, ...]  # on which the at-rules around it hold


_PIXELS_PER_UNIT = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78}
_PIXELS_PER_UNIT |= {"q": 0.945, "deg": 1, "rem": BASE_FONT_PIXELS}
_PIXELS_PER_UNIT |= dict.fromkeys(("vw", "vh", "vmin", "vmax"), PAGE_PIXELS / 100)
_LENGTH = re.compile(r"(?<![\w.#])([+-]?\d{0,20}\.?\d{1,20}(?:e-?\d\d?)?)([a-z%]*)")
# Comments, and the strings and addresses in which a brace or a semicolon means nothing.
_OPAQUE = re.compile(r"""(?s)/\*.*?(?:\*/|\Z)|"[^"\n]*"?|'[^'\n]*'?|\((?<=(?i:url)\()[^)'"]*""")
_PLAIN_STRING = re.compile(r"""(["'])[^{};,\\]*\1""")
_ESCAPE = re.compile(r"\\(?:0{0,4}([2-7][0-9a-f])\s?|([g-z-]))")
_DECLARATION = re.compile(
    r""";\s*(?:-webkit-)?(
        display|(?:content-)?visibility|opacity|filter|font(?:-size)?|line-height|color
        |text-(?:fill-color|shadow|indent)|background(?:-color|-image|-clip)?|clip(?:-path)?
        |transform|scale|zoom|translate|overflow(?:-[xy])?|(?:max-|min-)?(?:height|width)
        |padding-bottom|position|left|right|top|bottom|inset|margin(?:-left|-top)?
    )\s*:([^;!]*)(!\s*important)?""",
    re.VERBOSE,
)
_FONT_SIZE = re.compile(r"(?<![\w.])(?:[\d.]{1,20}[a-z%]+|0(?![\d.])|small|medium|large)")
_VARIABLE_DEFINITION = re.compile(r"(--[\w-]{1,50})\s*:([^;{}!\"'<>]{0,50})")
_VARIABLE_USE = re.compile(r"(?i)var\(\s*(--[\w-]+)\s*(?:,((?:[^()]|\([^()]*\)){0,50}+))?\)")
_BRACE = re.compile("([{}])")
_FEATURE = re.compile(r"\(\s*([\w-]+)\s*(?::([^()]*))?\)")
_OTHER_MEDIA = re.compile(r"(?:only\s+|not\s+)?(?!all\b|screen\b|only\b|not\b)[a-z]")
# A compound is the part of a selector that describes one element, such as `p.note[lang]`.
_COMBINATOR_AND_COMPOUND = re.compile(r"\s*+([>+~]?)\s*+((?:[^\s>+~(\[]|[(\[][^)\]]*+.?)++)")
_SELECTOR = re.compile(r"(?:[^,(]|\([^)]*\)?)+")
_CLASS = re.compile(r"[\w-]*\.([\w-]++)(?!\\)")
# A selector inside another can take exponential time, and mail clients support none of these.
_NESTED = re.compile(r"(?i):has\(|\\.*\(|:(?!nth)[\w-]+\([^)]*[(\[\s~]|\([^)]*of")


def lengths(value: str, em: float = BASE_FONT_PIXELS, whole: float = PAGE_PIXELS) -> list[float]:
    """Returns each length in a value in pixels. `whole` is the length of 100%."""
    relative = {"%": whole / 100, "em": em, "ex": em / 2, "ch": em / 2}
    return [
        float(number) * pixels
        for number, unit in _LENGTH.findall(value)
        if (pixels := _PIXELS_PER_UNIT.get(unit, relative.get(unit))) is not None
    ]


def simplified(css: str) -> str:
    """Drops comments and addresses, so that every brace and semicolon that is left is syntax."""
    return _OPAQUE.sub(_without_syntax, css)


def _without_syntax(found: re.Match[str]) -> str:
    if _PLAIN_STRING.fullmatch(found[0]):
        return found[0]  # a selector may compare an attribute with it
    return {"/": "", "(": "("}.get(found[0][0], '""')


def cascaded(blocks: Iterable[str]) -> Style:
    """Returns the value that wins for each property. The weakest block comes first."""
    style: Style = {}
    overriding: Style = {}
    for normal, important in map(_read_block, blocks):
        style |= normal
        overriding |= important
    return style | overriding


@lru_cache(4096)
def _read_block(block: str) -> tuple[Style, Style]:
    """Returns the declarations that bear on what can be seen: the normal, and the important."""
    block = simplified(block).lower()
    if "\\" in block:
        block = _ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)), block).lower()
    normal: Style = {}
    important: Style = {}
    for name, value, is_important in _DECLARATION.findall(f";{block}"):
        style = important if is_important else normal
        value = value.strip()[:MAX_VALUE_CHARACTERS]
        if name == "background":
            style["background-color"] = style["background-image"] = value
        elif name != "font":
            style[name] = value
        elif size := _FONT_SIZE.search(value):
            style["font-size"] = size[0]
    return normal, important


def with_variables_filled_in(page: str) -> str:
    """Replaces each `var()` whose variable has one value in the whole page. Others stay unknown."""
    values = defaultdict(set)
    for name, value in _VARIABLE_DEFINITION.findall(page):
        values[name].add(value.strip())

    def filled_in(use: re.Match[str]) -> str:
        candidates = values.get(use[1]) or {use[2] or "inherit"}
        return min(candidates) if len(candidates) == 1 else use[0]

    return _VARIABLE_USE.sub(filled_in, page)


def rules_in(sheet: str, media: str) -> Iterator[Rule]:
    """Yields a rule for each selector of each block that bears on what can be seen."""
    pieces = _BRACE.split(simplified(sheet).replace("<!--", " ").replace("-->", " "))
    opened = [("@", _screens_of(f"@media {media}"))]  # what stands before each open brace
    for text, brace in zip(pieces[::2], [*pieces[1::2], "}"], strict=True):
        if brace == "{":
            prelude = text.rpartition(";")[2].strip()  # after any `@import ...;`
            outer, screens = opened[-1]
            if not outer.startswith("@"):
                screens = ()  # mail clients do not support rules inside rules
            elif prelude.startswith("@"):
                screens = tuple(screen for screen in _screens_of(prelude) if screen in screens)
            opened.append((prelude, screens))
        elif len(opened) > 1:
            prelude, screens = opened.pop()
            if screens and not prelude.startswith("@") and any(_read_block(text)):
                for selector in _SELECTOR.findall(prelude):
                    yield Rule(selector.strip(), text, screens)


@lru_cache(256)
def _screens_of(at_rule: str) -> tuple[Screen, ...]:
    """Returns the screens on which the rules inside an at-rule apply."""
    at_rule = at_rule[:MAX_VALUE_CHARACTERS].lower()
    if not at_rule.startswith("@media"):
        holds = at_rule.startswith(("@supports", "@layer")) and "not" not in at_rule.split()
        return SCREENS if holds else ()
    queries = [query.strip() for query in at_rule.removeprefix("@media").split(",")]
    return tuple(screen for screen in SCREENS if any(_holds(query, screen) for query in queries))


def _holds(query: str, screen: Screen) -> bool:
    """What is not understood holds on one screen only, so that it hides nothing for good."""
    features = _FEATURE.findall(query)
    if len(features) < query.count("("):
        return screen is PHONE
    holds = not _OTHER_MEDIA.match(query)
    for name, value in features:
        if name.endswith("-width") and (limits := lengths(value)):
            holds &= screen.width <= limits[0] if "max" in name else screen.width >= limits[0]
        elif name == "prefers-color-scheme":
            holds &= value.strip() == screen.scheme
        else:
            holds &= screen is PHONE
    return holds != query.startswith("not ")


class Matcher:
    """Finds the elements that selectors match in a page, within a fixed amount of work.

    selectolax finds each compound. The combinators are followed here, because it backtracks over
    them, which takes minutes for `a b c d` in a deep page and cannot be interrupted.
    """

    def __init__(self, tree: LexborHTMLParser, characters: int, tags: int) -> None:
        self._tree, self._characters, self._tags = tree, characters, tags
        self._compounds: dict[str, Elements] = {}
        self._selectors: dict[str, Elements] = {}
        self._steps_left = MAX_STEPS

    def blocks_on(self, screen: Screen, rules: list[Rule], among: Elements) -> dict[int, list[str]]:
        """Returns the blocks that apply to each of these elements, the weakest first."""
        classes = _classes_of(among.values()) if rules else set()
        matched = [
            (rule, elements)
            for rule in rules
            if screen in rule.screens and _last_class(rule.selector) <= classes
            if (elements := self._follow(rule.selector, among))
        ]
        blocks = defaultdict(list)
        for rule, elements in sorted(matched, key=lambda match: _specificity(match[0].selector)):
            if not self._afford(len(elements) * STEPS_PER_ELEMENT):
                break
            for element in elements:
                blocks[element].append(rule.block)
        return blocks

    def select(self, selector: str) -> Elements:
        if selector not in self._selectors:
            self._selectors[selector] = self._follow(selector, None)
        return self._selectors[selector]

    def _follow(self, selector: str, among: Elements | None) -> Elements:
        """Looks only `among` some elements, if it is given them with all their ancestors."""
        found: Elements = {}
        steps = _compounds_of(selector)
        has_siblings = "+" in selector or "~" in selector
        for number, (combinator, compound) in enumerate(steps, 1):
            elements = self._find(compound)
            if not elements or not self._afford(self._tags * STEPS_PER_ELEMENT):
                return {}
            if among is not None and (number == len(steps) or not has_siblings):
                elements = {key: among[key] for key in elements.keys() & among.keys()}
            found = _related(elements, combinator, found) if found else elements
            if not found:
                break
        return found

    def _find(self, compound: str) -> Elements:
        if compound not in self._compounds:
            self._compounds[compound] = {node.mem_id: node for node in self._query(compound)}
        return self._compounds[compound]

    def _query(self, compound: str) -> list[LexborNode]:
        if not _last_class(compound) <= self._classes:
            return []  # as with most of a sheet's rules
        counting_siblings = compound.count("(") * self._tags**2
        if not self._afford(len(compound) * self._characters + counting_siblings):
            return []
        try:
            return self._tree.css(compound)
        except SelectolaxError:  # such as `::before`, which styles no text of the page
            return []

    @cached_property
    def _classes(self) -> set[str]:
        return _classes_of(self._tree.css("[class]"))

    def _afford(self, steps: int) -> bool:
        if steps > self._steps_left:
            return False
        self._steps_left -= steps
        return True


def _classes_of(elements: Iterable[LexborNode]) -> set[str]:
    return set(" ".join([node.attrs.sget("class") for node in elements]).lower().split())


@lru_cache(2048)
def _last_class(selector: str) -> set[str]:
    """Returns a class that the elements of this selector must have, if it plainly names one."""
    named = (_CLASS.match(compound) for _, compound in _compounds_of(selector)[-1:])
    return {found[1].lower() for found in named if found}


@lru_cache(2048)
def _compounds_of(selector: str) -> list[tuple[str, str]]:
    if len(selector) > MAX_VALUE_CHARACTERS or _NESTED.search(selector):
        return []
    return _COMBINATOR_AND_COMPOUND.findall(selector)


@lru_cache(2048)
def _specificity(selector: str) -> tuple[int, int, int]:
    tags = sum(compound[0].isalpha() for _, compound in _compounds_of(selector))
    return selector.count("#"), sum(map(selector.count, ".[:")), tags


def _related(elements: Elements, combinator: str, anchors: Elements) -> Elements:
    """Returns the elements that lie inside an anchor, or after one, as the combinator asks."""
    direction = "prev" if combinator in ("+", "~") else "parent"
    only_nearest = combinator in ("+", ">")
    leads_to_anchor = dict.fromkeys(anchors, True)  # so that no path is walked twice
    found = {}
    for key, element in elements.items():
        node, passed = getattr(element, direction), []
        while node and node.mem_id not in leads_to_anchor:
            if only_nearest and node.is_element_node:
                break
            passed.append(node.mem_id)
            node = getattr(node, direction)
        is_related = bool(node and leads_to_anchor.get(node.mem_id))
        leads_to_anchor.update(dict.fromkeys(passed, is_related))
        if is_related:
            found[key] = element
    return found
