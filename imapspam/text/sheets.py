"""Applies a page's style sheets to it, within a fixed amount of work.

css-inline runs the cascade. It cannot be interrupted and knows no screen sizes, so it is given
only the rules that bear on visibility, hold on a certain screen and fit into the budget.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from imapspam.text.css import declarations, lengths, simplified

MAX_SHEET_CHARACTERS = 200_000
MAX_SELECTOR_CHARACTERS = 300  # also of an at-rule's condition
MAX_CONDITIONS = 4  # at-rules inside one another
# A step is one character of a selector tried on one element, and takes about a nanosecond.
MAX_STEPS = 300_000_000
STEPS_TO_COPY = 100  # one character of a declaration into an element


class Screen(NamedTuple):
    width: int  # in pixels
    scheme: str


DESKTOP, PHONE = Screen(1280, "light"), Screen(320, "dark")


class Rule(NamedTuple):
    conditions: tuple[str, ...]  # the at-rules around it
    selector: str
    block: str


_UP_TO_BRACE = re.compile(r"([^{}]*)([{}]|\Z)")
_SELECTOR = re.compile(r"(?:[^,(]|\([^)]*\)?)+")
_NAME = re.compile(r"(?<=[.#])[\w-]+")
_TAG_NAME = re.compile(r"(?<![^\s>+~(])[\w-]+")
_COMBINATOR = re.compile(r"[\s>+~]")
_SEARCHING = re.compile(r"[\s~]|:nth")  # these look through ancestors or siblings
# Each selector inside another multiplies the work, and mail clients support none of these.
_NESTED = re.compile(r"(?i):has\(|\\.*\(|:(?!nth)[\w-]+\([^)]*[(\s~]|\([^)]*of")
_FEATURE = re.compile(r"\(\s*([\w-]+)\s*(?::([^()]*))?\)")
_OTHER_MEDIA = re.compile(r"\s*(?:only\s+|not\s+)?(?!all\b|screen\b|only\b|not\b)[a-z]")
_OPT_OUT = re.compile("(?i)data-css-inline")


def sheets_by_screen(
    tree: LexborHTMLParser, has_doctype: bool, renamed: Mapping[str, str]
) -> list[str]:
    """Returns the style sheet of a desktop, then that of a dark phone if it is another.

    `renamed` gives the names that some tags have in the tree.
    """
    css = "".join(
        f"@media {node.attrs.get('media') or 'all'}{{{simplified(node.text())}}}"
        for node in tree.css("style")
    )
    rules = list(_rules(css[:MAX_SHEET_CHARACTERS]))
    if rules:
        names = _names_in(tree)
        in_use = (_with_tags(rule, renamed) for rule in _in_use(rules, names, has_doctype))
        rules = list(_within_budget(in_use, names, len(tree.css("*"))))
    desktop, phone = (
        "".join(
            f"{rule.selector}{{{rule.block}}}"
            for rule in rules
            if all(_holds(condition, screen) for condition in rule.conditions)
        )
        for screen in (DESKTOP, PHONE)
    )
    return [desktop] if phone == desktop else [desktop, phone]


def inlined(source: str, sheet: str) -> str:
    """Returns the page with the sheet's effect written into each element's `style`."""
    import css_inline

    try:
        return css_inline.inline(
            _OPT_OUT.sub("data-", source),
            extra_css=sheet,
            style_tags="keep",  # but do not apply them again
            link_tags="remove",  # nothing is ever fetched
        )
    except css_inline.InlineError:
        return source


def _rules(css: str) -> Iterator[Rule]:
    """Yields a rule for each selector of each block that bears on visibility."""
    opened: list[str] = []
    for text, brace in _UP_TO_BRACE.findall(css.replace("<!--", " ").replace("-->", " ")):
        if brace == "{":
            opened.append(text.rpartition(";")[2].strip())  # after any `@import ...;`
        elif opened:
            selectors = opened.pop()
            if selectors.startswith("@") or len(opened) > MAX_CONDITIONS:
                continue
            block = ";".join(f"{name}:{value}{mark}" for name, value, mark in declarations(text))
            if block:
                for selector in _SELECTOR.findall(selectors):
                    yield Rule(tuple(opened), selector.strip(), block)


def _names_in(tree: LexborHTMLParser) -> Counter[str]:
    """Counts the elements of each class and id."""
    return Counter(
        name
        for attribute in ("class", "id")
        for node in tree.css(f"[{attribute}]")
        for name in (node.attrs.get(attribute) or "").split()
    )


def _in_use(rules: list[Rule], names: Counter[str], has_doctype: bool) -> Iterator[Rule]:
    """Leaves out the rules for classes and ids that the page lacks, which are most."""
    # Without a doctype, browsers match names in any letter case.
    spellings = {} if has_doctype else {name.lower(): name for name in sorted(names)}

    def as_in_page(name: re.Match[str]) -> str:
        return name[0] if name[0] in names else spellings.get(name[0].lower(), name[0])

    for rule in rules:
        selector = _NAME.sub(as_in_page, rule.selector)
        if all(name in names for name in _required_names(selector)):
            yield Rule(rule.conditions, selector, rule.block)


def _required_names(selector: str) -> list[str]:
    """Returns the classes and ids that must be there for a selector to match, if that is plain."""
    return [] if any(mark in selector for mark in "([\\") else _NAME.findall(selector)


def _with_tags(rule: Rule, renamed: Mapping[str, str]) -> Rule:
    selector = _TAG_NAME.sub(lambda tag: renamed.get(tag[0].lower(), tag[0]), rule.selector)
    return Rule(rule.conditions, selector.replace(":link", "[href]"), rule.block)


def _within_budget(rules: Iterator[Rule], names: Counter[str], elements: int) -> Iterator[Rule]:
    steps_left = MAX_STEPS
    for rule in rules:
        selector = rule.selector
        if len(selector) > MAX_SELECTOR_CHARACTERS or _NESTED.search(selector):
            continue
        # Only an element that fits the selector's last part starts a search or gets a copy.
        last_part = _COMBINATOR.split(selector)[-1] if _required_names(selector) else ""
        matches = min((names[name] for name in _required_names(last_part)), default=elements)
        tries = elements + (matches * elements // 2 if _SEARCHING.search(selector) else 0)
        steps = tries * len(selector) + matches * len(rule.block) * STEPS_TO_COPY
        if steps <= steps_left:
            steps_left -= steps
            yield rule


def _holds(condition: str, screen: Screen) -> bool:
    """Says whether the rules inside an at-rule apply on a screen."""
    condition = condition[:MAX_SELECTOR_CHARACTERS].lower()
    if condition.startswith("@media"):
        queries = condition.removeprefix("@media").split(",")
        return any(_query_holds(query.strip(), screen) for query in queries)
    return condition.startswith(("@supports", "@layer")) and "not" not in condition.split()


def _query_holds(query: str, screen: Screen) -> bool:
    features = _FEATURE.findall(query)
    holds = not _OTHER_MEDIA.match(query) and all(
        _feature_holds(name, value.strip(), screen) for name, value in features
    )
    if len(features) < query.count("("):  # a form that is not understood
        return screen is PHONE
    return holds != query.startswith("not ")


def _feature_holds(name: str, value: str, screen: Screen) -> bool:
    if name.endswith("-width") and (limits := lengths(value)):
        return screen.width <= limits[0] if name.startswith("max") else screen.width >= limits[0]
    if name == "prefers-color-scheme":
        return value == screen.scheme
    return screen is PHONE  # what is unknown holds on one screen, so it hides nothing for good
