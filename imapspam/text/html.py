"""HTML as its reader sees it.

Most of a page is plainly shown. So selectolax finds the elements whose styles could hide text,
and only the text inside those has its look worked out.
"""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from imapspam.text import css
from imapspam.text.looks import (
    HIDING_TAGS,
    PLAIN_LOOK,
    Look,
    implied_declarations,
    look_of,
    may_hide,
)

# Tree building is quadratic in the nesting depth, and in the attributes of one tag.
MAX_TAGS, MAX_SOURCE_CHARACTERS = 4000, 120_000
# The parser copies a formatting tag that is left open into every later block. A page in which
# that could make more elements or characters than this has those tags renamed.
MAX_COPIED_ELEMENTS, MAX_COPIED_CHARACTERS = 40_000, 10_000_000

_BULK = re.compile(
    r"(?is)<script\b.*?(?:</script[^>]{0,9}>|\Z)|<!--.*?(?:-->|\Z)|;base64,[\w+/=\s]+"
)
_SHEET = re.compile(r"(?is)(<style\b.*?(?:</style[^>]{0,9}>|\Z))")
_VARIABLE = re.compile(r"\(\s*--")
_TAG = re.compile(r"(</?[a-zA-Z][a-zA-Z0-9]{0,15}|<[!?/])")
_FORMATTING = {
    *("a", "b", "i", "s", "u", "big", "code", "em", "font", "nobr", "small", "strike", "strong"),
    "tt",
}
_FORMATTING_IN_SELECTOR = re.compile(rf"(?i)(?<![^\s>+~(])(?:{'|'.join(_FORMATTING)})(?![\w-])")
_BREAKS_WORDS = {
    *("p", "div", "br", "hr", "td", "th", "tr", "table", "caption", "li", "ul", "ol", "dt", "dd"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "center", "section", "article"),
    *("header", "footer", "nav", "aside", "main", "address", "figure", "form", "option", "button"),
}
_NEVER_SHOWN = {"script", "style", "title", "noembed", "noframes", "iframe"}
_RENAMED = "-plain"


class Page(NamedTuple):
    text: str
    hidden: str  # the text that no reader sees
    tags: list[str]
    links: list[str]


class _Source(NamedTuple):
    markup: str
    tags: list[str]  # each name once
    tag_count: int
    is_renamed: bool


def read_html(markup: str) -> Page:
    source = _prepared(markup)
    tree = LexborHTMLParser(source.markup)
    rules = _rules_of(tree, source.is_renamed) if "style" in source.tags else []
    tree.strip_tags(list(_NEVER_SHOWN.intersection(source.tags)), recursive=True)
    matcher = css.Matcher(tree, len(source.markup), source.tag_count)
    texts, links = _inside(_suspects(tree, source.tags, rules, matcher))
    gaps, hidden_links = _hidden_among(texts, links, rules, matcher)
    hidden_text = " ".join([node.text_content or "" for node, _ in gaps])
    for node, gap in gaps:
        node.replace_with(gap)
    text = tree.root.text() if tree.root else ""
    return Page(text, hidden_text, source.tags, _links(tree, hidden_links))


def _prepared(markup: str) -> _Source:
    """Cuts a page to the limits, and puts a space before each block."""
    if len(markup) > MAX_SOURCE_CHARACTERS:
        markup = _shortened(markup)
    if _VARIABLE.search(markup):  # twice, since one variable may hold another
        markup = css.with_variables_filled_in(css.with_variables_filled_in(markup))
        markup = markup[: 2 * MAX_SOURCE_CHARACTERS]
    pieces = _TAG.split(markup, MAX_TAGS + 1)[: 2 * MAX_TAGS + 1]  # text, tag start, text, ...
    starts = pieces[1::2]
    counts = Counter(starts)
    names = {start: start.lstrip("</!?").lower() for start in counts}
    opening = [start for start, name in names.items() if name in _FORMATTING and "/" not in start]
    formatting = sum(counts[start] for start in opening)
    is_risky = formatting > 0 and (
        formatting * len(starts) > MAX_COPIED_ELEMENTS
        or len(markup) * len(starts) > MAX_COPIED_CHARACTERS
    )
    rewritten = {start: _rewritten(start, name, is_risky) for start, name in names.items()}
    pieces[1::2] = map(rewritten.__getitem__, starts)
    tags = [name for name in dict.fromkeys(names.values()) if name]
    return _Source("".join(pieces), tags, len(starts), is_risky)


def _shortened(markup: str) -> str:
    """Drops what takes room but is not text. Style sheets are set aside, with a limit apart."""
    pieces = _SHEET.split(markup)
    page = " ".join(_BULK.sub("", "".join(pieces[::2])).split())
    sheets = " ".join("".join(pieces[1::2]).split())
    return page[:MAX_SOURCE_CHARACTERS] + sheets[:MAX_SOURCE_CHARACTERS]


def _rewritten(tag_start: str, name: str, is_risky: bool) -> str:
    if is_risky and name in _FORMATTING:
        return tag_start + _RENAMED
    return f" {tag_start}" if name in _BREAKS_WORDS else tag_start


def _rules_of(tree: LexborHTMLParser, is_renamed: bool) -> list[css.Rule]:
    sheets = [(node.text(), node.attrs.sget("media")) for node in tree.tags("style")]
    return [rule for sheet, media in sheets for rule in _rules_in(sheet, media, is_renamed)]


@lru_cache(64)  # newsletters share the sheets of a few mailing services
def _rules_in(sheet: str, media: str, is_renamed: bool) -> list[css.Rule]:
    rules = list(css.rules_in(sheet, media))
    if not is_renamed:
        return rules
    return [css.Rule(_renamed(selector), block, screens) for selector, block, screens in rules]


@lru_cache(2048)
def _renamed(selector: str) -> str:
    selector = _FORMATTING_IN_SELECTOR.sub(lambda tag: tag[0] + _RENAMED, selector)
    return selector.replace(":link", "[href]")


def _suspects(
    tree: LexborHTMLParser, tags: list[str], rules: list[css.Rule], matcher: css.Matcher
) -> list[LexborNode]:
    """Returns the elements whose own styles could help to hide text on a desktop."""
    found = [node for node in tree.css("[style]") if may_hide(node.attrs.sget("style"))]
    old_fashioned = ["[hidden],[bgcolor],[color],[text]", *HIDING_TAGS.intersection(tags)]
    for node in tree.css(",".join(old_fashioned)):
        if may_hide(implied_declarations(_tag_of(node), node.attributes)):
            found.append(node)
    hiding = (rule for rule in rules if css.DESKTOP in rule.screens and may_hide(rule.block))
    for selector in dict.fromkeys(rule.selector for rule in hiding):
        found += matcher.select(selector).values()
    return found


def _inside(elements: list[LexborNode]) -> tuple[list[LexborNode], list[LexborNode]]:
    """Returns the texts and the links in some elements, which may lie inside one another."""
    texts, links, seen = [], [], set()
    while elements:
        element = elements.pop()
        if element.mem_id in seen:
            continue
        seen.add(element.mem_id)
        if "href" in element.attrs:
            links.append(element)
        for node in element.iter(include_text=True, skip_empty=True):
            if node.is_element_node:
                elements.append(node)
            elif (node.text_content or "").strip():
                texts.append(node)
    return texts, links


def _hidden_among(
    texts: list[LexborNode], links: list[LexborNode], rules: list[css.Rule], matcher: css.Matcher
) -> tuple[list[tuple[LexborNode, str]], list[LexborNode]]:
    """Returns the texts and links that no screen shows, each text with what is seen instead."""
    gaps = [(node, "") for node in texts]
    for screen in css.SCREENS:
        if gaps or links:
            around = _with_ancestors([*(node.parent for node, _ in gaps), *links])
            looks = _looks(around, matcher.blocks_on(screen, rules, around))
            judged = [(node, looks[_parent_id(node)].gap()) for node, _ in gaps]
            gaps = [(node, gap) for node, gap in judged if gap is not None]
            links = [node for node in links if looks[node.mem_id].removed]
    return gaps, links


def _with_ancestors(elements: list[LexborNode | None]) -> css.Elements:
    """Each element comes after its parent."""
    found: css.Elements = {}
    for node in elements:
        path = []
        while node and node.is_element_node and (key := node.mem_id) not in found:
            path.append((key, node))
            node = node.parent
        found.update(reversed(path))
    return found


def _looks(elements: css.Elements, blocks: dict[int, list[str]]) -> dict[int, Look]:
    """Works out the look of each element on one screen from that of its parent."""
    looks: dict[int, Look] = {}
    for key, element in elements.items():
        tag, attributes = _tag_of(element), element.attributes
        implied, own = implied_declarations(tag, attributes), attributes.get("style") or ""
        look = looks.get(_parent_id(element), PLAIN_LOOK)
        if implied or own or key in blocks:
            look = look_of(tag, (implied, *blocks.get(key, ()), own), look)
        looks[key] = look
    return looks


def _parent_id(node: LexborNode) -> int:
    return parent.mem_id if (parent := node.parent) else 0


def _tag_of(element: LexborNode) -> str:
    return (element.tag or "").removesuffix(_RENAMED)


def _links(tree: LexborHTMLParser, hidden: list[LexborNode]) -> list[str]:
    left_out = {node.mem_id for node in hidden}
    shown = [
        node.attrs for node in tree.css("[href],[src],[action]") if node.mem_id not in left_out
    ]
    links = [found.get("href") or found.get("src") or found.get("action") for found in shown]
    return list(filter(None, links))
