"""HTML as its reader sees it."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from imapspam.text.looks import Look, look_of, style_of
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
_NEVER_SHOWN = {"script", "style", "title", "noembed", "noframes", "iframe"}
_RENAMED = "-plain"


class Page(NamedTuple):
    text: str
    hidden: str  # the text that no reader sees
    tags: list[str]
    links: list[str]


class _Piece(NamedTuple):
    """Text between two tags, or the address of a link or picture."""

    content: str
    is_link: bool
    is_seen: bool
    gap: str = ""  # what is seen in place of text that is not


def read_html(source: str) -> Page:
    source, tags, renamed = _prepared(source)
    tree = LexborHTMLParser(source)
    has_doctype = bool(_DOCTYPE.match(source))
    desktop, *phone = sheets_by_screen(tree, has_doctype, renamed) if "style" in tags else [""]
    if desktop:
        tree = LexborHTMLParser(inlined(source, desktop))
    pieces = _pieces(tree)
    if phone and not all(piece.is_seen for piece in pieces):
        on_phone = _pieces(LexborHTMLParser(inlined(source, phone[0])))
        if len(on_phone) == len(pieces):  # what either screen shows is seen
            pairs = zip(pieces, on_phone, strict=True)
            pieces = [piece if piece.is_seen else other for piece, other in pairs]
    texts = [piece for piece in pieces if not piece.is_link]
    return Page(
        text="".join([text.content if text.is_seen else text.gap for text in texts]),
        hidden=" ".join([text.content for text in texts if not text.is_seen]),
        tags=tags,
        links=[piece.content for piece in pieces if piece.is_link and piece.is_seen],
    )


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


def _pieces(tree: LexborHTMLParser) -> list[_Piece]:
    pieces = []
    looks: dict[int, Look] = {}
    for node in tree.root.traverse(include_text=True) if tree.root else ():
        parent = looks.get(node.parent.mem_id, Look()) if node.parent else Look()
        if node.is_text_node:
            text = node.text_content or ""
            if node.parent and node.parent.tag in _NEVER_SHOWN:
                continue
            if text.isspace():
                pieces.append(_Piece(text, False, True))
            elif parent.is_absent():
                pieces.append(_Piece(text, False, False))
            else:
                pieces.append(_Piece(text, False, not parent.blends_in(), " "))
        elif node.is_element_node:
            tag, attributes = (node.tag or "").removesuffix(_RENAMED), node.attributes
            look = looks[node.mem_id] = look_of(tag, style_of(tag, attributes), parent)
            if link := attributes.get("href") or attributes.get("src"):
                pieces.append(_Piece(link, True, tag != "a" or not look.removed))
    return pieces
