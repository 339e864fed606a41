"""HTML as its reader sees it."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

# Tree building is quadratic in the nesting depth, and in the attributes of one tag.
MAX_TAGS, MAX_SOURCE_CHARACTERS = 4000, 120_000

_BULK = re.compile(
    r"(?is)<(style|script)\b.*?(?:</\1[^>]{0,9}>|\Z)|<!--.*?(?:-->|\Z)|;base64,[\w+/=\s]+"
)
# The parser would copy each of these that is left open into every later block, without limit.
_FORMATTING = {*"abisu", "big", "code", "em", "font", "nobr", "small", "strike", "strong", "tt"}

_TAG = re.compile(r"(</?[a-zA-Z][a-zA-Z0-9]{0,15})")
_BREAKS_WORDS = {
    *("p", "div", "br", "hr", "td", "th", "tr", "table", "caption", "li", "ul", "ol", "dt", "dd"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "center", "section", "article"),
    *("header", "footer", "nav", "aside", "main", "address", "figure", "form", "option", "button"),
}
_HIDING_STYLE = re.compile(
    r"(?i)(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden"
    r"|(opacity|font-size)\s*:\s*0(?:\.0*)?[a-z%]*\s*(?:;|!|$))"
)
_NEVER_SHOWN = ["script", "style", "title", "template", "noembed", "noframes"]


class Page(NamedTuple):
    text: str
    tags: list[str]
    links: list[str]


def read_html(source: str) -> Page:
    if len(source) > MAX_SOURCE_CHARACTERS:
        source = " ".join(_BULK.sub("", source).split())[:MAX_SOURCE_CHARACTERS]
    pieces = _TAG.split(source, MAX_TAGS + 1)[: 2 * MAX_TAGS + 1]  # text, tag start, text, ...
    names = {start: start.lstrip("</").lower() for start in dict.fromkeys(pieces[1::2])}
    rewritten = {start: _rewritten(start, name) for start, name in names.items()}
    pieces[1::2] = map(rewritten.__getitem__, pieces[1::2])
    tags = list(dict.fromkeys(names.values()))
    tree = LexborHTMLParser("".join(pieces))
    links = [
        node.attrs.get("href") or node.attrs.get("src") or "" for node in tree.css("[href], [src]")
    ]
    tree.strip_tags(_NEVER_SHOWN, recursive=True)
    for node in reversed(tree.css("[style], [hidden]")):  # children before their parents
        hiding = _HIDING_STYLE.search(node.attrs.get("style") or "")
        if hiding and hiding[1] == "font-size" and _restores_size(node):
            continue
        if (hiding or "hidden" in node.attrs) and node.tag not in ("html", "body"):
            node.decompose()
    return Page(tree.body.text() if tree.body else "", tags, links)


def _rewritten(tag_start: str, name: str) -> str:
    if name in _FORMATTING:
        return f"{tag_start}-plain"
    return f" {tag_start}" if name in _BREAKS_WORDS else tag_start


def _restores_size(wrapper: LexborNode) -> bool:
    """Mail templates set font-size:0 on wrappers, and a real size inside them."""
    return any(child.css_first("[style*=font]") for child in wrapper.iter())
