"""HTML as its reader sees it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from imapspam.text.looks import STYLED_TAGS, Look, appearance
from imapspam.text.sheets import inlined, sheets_by_screen

# Tree building is quadratic in the nesting depth, and in the attributes of one tag.
MAX_TAGS, MAX_SOURCE_CHARACTERS = 4000, 120_000
# The parser copies a formatting tag that is left open into every later block. A page in which
# that could make more elements or characters than this has those tags renamed.
MAX_COPIED_ELEMENTS, MAX_COPIED_CHARACTERS = 40_000, 10_000_000

_BULK = re.compile(
    r"(?is)<script\b.*?(?:</script[^>]{0,9}>|\Z)|<!--.*?(?:-->|\Z)|;base64,[\w+/=\s]+"
)
_SHEET = re.compile(r"(?is)(<style\b.*?(?:</style[^>]{0,9}>|\Z))")
_DOCTYPE = re.compile(r"(?i)\s*<!doctype")
_TAG = re.compile(r"(</?[a-zA-Z][a-zA-Z0-9]{0,15})")
_FORMATTING = {
    *("a", "b", "i", "s", "u", "big", "code", "em", "font", "nobr", "small", "strike", "strong"),
    "tt",
}
_BREAKS_WORDS = {
    *("p", "div", "br", "hr", "td", "th", "tr", "table", "caption", "li", "ul", "ol", "dt", "dd"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "center", "section", "article"),
    *("header", "footer", "nav", "aside", "main", "address", "figure", "form", "option", "button"),
}
_NEVER_SHOWN = ["script", "style", "title", "noembed", "noframes", "iframe"]
_RENAMED = "-plain"


class Page(NamedTuple):
    text: str
    hidden: str  # the text that no reader sees
    tags: list[str]
    links: list[str]


class _View(NamedTuple):
    """A page on one screen. What is hidden is given by its position in the lists."""

    texts: list[str]
    gaps: dict[int, str]  # what is seen in place of each hidden text
    links: list[str]
    hidden_links: set[int]


def read_html(source: str) -> Page:
    source, tags, renamed = _prepared(source)
    tree = LexborHTMLParser(source)
    has_doctype = bool(_DOCTYPE.match(source))
    desktop, *phone = sheets_by_screen(tree, has_doctype, renamed) if "style" in tags else [""]
    if desktop:
        tree = LexborHTMLParser(inlined(source, desktop))
    texts, gaps, links, hidden_links = _view(tree)
    if phone and (gaps or hidden_links):  # what either screen shows is seen
        on_phone = _view(LexborHTMLParser(inlined(source, phone[0])))
        gaps = {position: gap for position, gap in gaps.items() if position in on_phone.gaps}
        hidden_links &= on_phone.hidden_links
    hidden = " ".join([texts[position] for position in gaps])
    for position, gap in gaps.items():
        texts[position] = gap
    links = [link for position, link in enumerate(links) if position not in hidden_links]
    return Page("".join(texts), hidden, tags, links)


def _prepared(source: str) -> tuple[str, list[str], dict[str, str]]:
    """Cuts a page to the limits, and puts a space before each block.

    Also returns the names of its tags, and the new names of those that had to be renamed.
    """
    if len(source) > MAX_SOURCE_CHARACTERS:
        source = _shortened(source)
    pieces = _TAG.split(source, MAX_TAGS + 1)[: 2 * MAX_TAGS + 1]  # text, tag start, text, ...
    starts = pieces[1::2]
    names = {start: start.lstrip("</").lower() for start in dict.fromkeys(starts)}
    formatting = sum(
        starts.count(start)
        for start, name in names.items()
        if name in _FORMATTING and start[1] != "/"
    )
    is_risky = formatting * len(starts) > MAX_COPIED_ELEMENTS or (
        formatting and len(source) * len(starts) > MAX_COPIED_CHARACTERS
    )
    # Mail runs no scripts, so what is in `noscript` is shown.
    renamed = {name: name + _RENAMED for name in ("noscript", *(_FORMATTING if is_risky else ()))}
    rewritten = {start: _rewritten(start, name, renamed) for start, name in names.items()}
    pieces[1::2] = map(rewritten.__getitem__, starts)
    return "".join(pieces), list(dict.fromkeys(names.values())), renamed


def _shortened(source: str) -> str:
    """Drops what takes room but is not text. Style sheets are set aside, with a limit apart."""
    pieces = _SHEET.split(source)
    page = " ".join(_BULK.sub("", "".join(pieces[::2])).split())
    sheets = " ".join("".join(pieces[1::2]).split())
    return page[:MAX_SOURCE_CHARACTERS] + sheets[:MAX_SOURCE_CHARACTERS]


def _rewritten(tag_start: str, name: str, renamed: dict[str, str]) -> str:
    if name in renamed:
        return tag_start + _RENAMED
    return f" {tag_start}" if name in _BREAKS_WORDS else tag_start


def _view(tree: LexborHTMLParser) -> _View:
    view = _View([], {}, [], set())
    tree.strip_tags(_NEVER_SHOWN, recursive=True)
    # For each element that is open: its children that are yet to be seen, its look and its gap.
    stack: list[tuple[Iterator[LexborNode], Look, str | None]] = []
    stack.append((iter([tree.root] if tree.root else []), Look(), None))
    while stack:
        children, look, gap = stack[-1]
        for node in children:
            text = node.text_content
            if text is not None:
                if gap is not None and not text.isspace():
                    view.gaps[len(view.texts)] = gap
                view.texts.append(text)
                continue
            tag, attributes = node.tag or "", node.attributes
            if attributes or tag in STYLED_TAGS:
                look, gap = appearance(tag.removesuffix(_RENAMED), attributes, look)
                if (
                    link := attributes.get("href")
                    or attributes.get("src")
                    or attributes.get("action")
                ):
                    if look.removed and "href" in attributes:
                        view.hidden_links.add(len(view.links))
                    view.links.append(link)
            stack.append((node.iter(include_text=True), look, gap))
            break
        else:
            stack.pop()
    return view
