"""HTML as its reader sees it."""

import re
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_TAGS = 4000  # tree building is quadratic in the nesting depth

_TAG = re.compile(r"<(?:([a-zA-Z][a-zA-Z0-9]{0,15})|/[a-zA-Z])")
_BREAKS_WORDS = re.compile(
    r"(?i)<(?=/?(?:p|div|br|hr|t[dhr]|table|caption|li|[uod]l|d[dt]|h[1-6]|blockquote|pre|center"
    r"|section|article|header|footer|nav|aside|main|address|figure|form|option|button)\b)"
)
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
    if source.count("<") > MAX_TAGS and (
        cut := next(islice(_TAG.finditer(source), MAX_TAGS, None), None)
    ):
        source = source[: cut.start()]
    tags = list(dict.fromkeys(map(str.lower, filter(None, _TAG.findall(source)))))
    tree = LexborHTMLParser(_BREAKS_WORDS.sub(" <", source))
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


def _restores_size(wrapper: LexborNode) -> bool:
    """Mail templates set font-size:0 on wrappers, and a real size inside them."""
    return any(child.css_first("[style*=font]") for child in wrapper.iter())
