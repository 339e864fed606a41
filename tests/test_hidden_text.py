"""Text that a reader cannot see is not read, and text that a reader can see always is."""

from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imapspam.text import html
from imapspam.text.tokens import tokenize
from tests.test_reading import message, multipart, words

PADDING = [f"{first}{second}word" for first in "abcdefghij" for second in "klmnopqrst"]


def page(markup):
    return message(markup.replace("TEXT", "walrus") + "<p>otter", "text/html")


HIDING_STYLES = [
    *("DISPLAY : NONE", r"d\69splay:/* ; */n\one", "display:none!important;display:block"),
    *("visibility:collapse", "content-visibility:hidden", "opacity:.02", "opacity:3%"),
    *("filter:opacity(0)", "font-size:1px", "font-size:2PT", "font-size:.1em", "font-size:5%"),
    *("font:700 0/0 a", "font:bold 1px Arial", "transform:scale(0)", "zoom:0.01"),
    *("color:white", "color:#FEFEFD", "color:rgb(255 255 255)", "color:hsl(0,0%,99%)"),
    *("color:transparent", "color:rgba(0,0,0,.01)", "color:#0000", "color:GhostWhite"),
    *("color:rgb(0 0 0 / 2%)", "color:rgb(100%,100%,100%)", "color:hsl(90deg 50% 100%)"),
    *("color:#f00;background:hsl(0,100%,50%)", "-webkit-text-fill-color:#fff"),
    *("background:#000", "color:navy;background-color:currentColor", "--c:#fff;color:var(--c)"),
    *("color:red;background:none no-repeat rgb(250, 0, 0)", "background:url(a;b);display:none"),
    *("height:0;overflow:hidden", "max-width:1px;overflow-x:clip", "line-height:0;overflow:hidden"),
    *("position:absolute;clip:rect(1px,1px,1px,1px)", "clip-path:inset(50%)"),
    *("clip-path:circle(0)", "clip-path:polygon(0 0,0 0,0 0)", "text-indent:-999em"),
    *("position:absolute;left:-9999px", "position:fixed;top:-100vh", "margin:0 0 0 -5000px"),
    *("position:absolute;right:9999px", "transform:translateX(-200vw)"),
]
HARMLESS_STYLES = [
    *("color:white;background:blue", "color:#999", "color:#fff;background:url(a.png) #fff"),
    *(
        "color:#fff;background-image:linear-gradient(red,blue)",
        "color:#fff;text-shadow:0 0 1px red",
    ),
    *("color:transparent;background:red;-webkit-background-clip:text", "color:nonsense"),
    *("font-size:9px", "font-size:.8em", "font:400 14px/0 Arial", "opacity:.6", "zoom:0"),
    *("height:0", "line-height:0", "max-height:200px;overflow:hidden", "mso-hide:all"),
    *("height:0;padding-bottom:56%;overflow:hidden", "left:-9999px", "margin:-20px auto"),
    *("position:absolute;left:50%;transform:translate(-50%,-50%)", "clip-path:inset(0 round 50%)"),
    *("display:none;display:block", "font-family:'a;display:none'", "border-color:white"),
]


@pytest.mark.parametrize("in_a_sheet", [False, True])
def test_styles(in_a_sheet):
    def is_read(style):
        inline, sheet = f'<div style="{style}">', f"<style>.k{{{style}}}</style><div class=k>"
        found = words(page(f"{sheet if in_a_sheet else inline}<p><b>TEXT</b></p></div>"))
        assert "otter" in found, style
        return "walrus" in found

    assert [style for style in HIDING_STYLES if is_read(style)] == []
    assert [style for style in HARMLESS_STYLES if not is_read(style)] == []


MANY_LINKS = "<p><a href=x>link</a></p>" * 200
HIDDEN = {
    "upper case": "<STYLE>DIV.K{DISPLAY:NONE}</STYLE><DIV CLASS=k>TEXT</DIV>",
    "by id": "<style><!-- @import 'x'; i, #k > p{opacity:0} --></style><b id=k><p>TEXT</p></b>",
    "by attribute": "<style>[lang='x y']{color:#fff}</style><p lang='x y'>TEXT</p>",
    "by position": "<style>p:nth-child(2n + 1):not(.z){font-size:0}</style><p>TEXT</p>",
    "specificity": "<style>#a{display:none}.b{display:block}</style><p id=a class=b>TEXT</p>",
    "importance": "<style>.a{color:#fff!important}</style><p class=a style=color:red>TEXT</p>",
    "a variable": "<style>:root{--c:#fff}.a{color:var(--c)}</style><p class=a>TEXT</p>",
    "on every screen": "<style>@media screen and (min-width:1px){.a{display:none}}</style>"
    "<p class=a>TEXT</p>",
    "shown only in print": "<style>.a{display:none}@media print{.a{display:block}}</style>"
    "<p class=a>TEXT</p>",
    "a sheet at the end": "<p class=a>TEXT</p><style>.a{display:none</style>",
    "after unused rules": f"<style>{'.z p{color:red}' * 5000}.a{{display:none}}</style>"
    "<p class=a>TEXT</p>",
    "by ancestors": "<style>div .a b{display:none}</style><div><p class=a><i><b>TEXT</b></p></div>",
    "by siblings": "<style>hr ~ h1+h2{display:none}</style><hr><br><h1>a</h1> b <h2>TEXT</h2>",
    "a box from two places": "<style>.a{height:0}</style><p class=a style=overflow:hidden>TEXT</p>",
    "a variable in another": "<style>p{--a:snow;--b:var(--a)}</style>"
    "<p style='color:var(--b, red)'>TEXT</p>",
    "grey on grey": "<div style=background:#bbb><p style=color:#aaa>TEXT</p></div>",
    "light grey on light grey": "<div style=background:#ccc><p style=color:#bbb>TEXT</p></div>",
    "tints that add up": f"{'<div style=background:#0001>' * 40}TEXT{'</div>' * 40}",
    "sizes that shrink slowly": f"{'<i style=font-size:90%>' * 14}TEXT{'</i>' * 14}",
    "a tag among many links": f"<style>font{{color:#fff}}</style><font>TEXT</font>{MANY_LINKS}",
    "old attributes": "<table bgcolor=336699><td><font color='#336699'>TEXT</font></table>",
    "the body's colour": "<body bgcolor=black text=white><font color=black>TEXT</font>",
    "sizes that multiply": "<p style=font-size:40%><i style=font-size:.4em>TEXT</i></p>",
    "a removed parent": "<div hidden><p style='display:block;opacity:1'>TEXT</p></div>",
    "elements that never show": "<iframe>TEXT</iframe><dialog>TEXT</dialog><svg><desc>TEXT</svg>"
    "<template>TEXT</template><details><summary>more</summary>TEXT</details>",
}
SHOWN = {
    "white in a blue cell": "<table><tr bgcolor=blue><td style=color:#fff>TEXT</table>",
    "white on a sheet's blue": "<style>.a{background:#00f}</style>"
    "<div class=a><p style=color:#fff>TEXT</div>",
    "in a long newsletter": f"<style>{''.join(f'td .c{n}{{background:blue}}' for n in range(300))}"
    f"</style><table><td>{''.join(f'<p class=c{n}><br><br><br>' for n in range(300))}"
    "<b style=color:#fff>TEXT</b></table>",
    "white on a picture": "<table background=a.png><td style=color:#fff>TEXT</table>",
    "a restored size": "<div style=font-size:0><p style=font-size:1rem>TEXT</div>",
    "a size restored by a sheet": "<style>.a{font-size:small}</style>"
    "<div style=font-size:0><p class=a>TEXT</div>",
    "restored visibility": "<p style=visibility:hidden><b style=visibility:visible>TEXT</b></p>",
    "a link's own colour": "<p style=color:#fff><a href=x>TEXT</a></p>",
    "only on a phone": "<style>@media only screen and (max-width:600px)"
    "{.a{display:block!important}}</style><p class=a style=display:none>TEXT</p>",
    "on a phone, by a sheet in the body": "<p>a <style>@media (max-width:600px)"
    "{.a{display:block!important}}</style> b<p class=a hidden>TEXT<p hidden>c",
    "only on a desktop": "<style>@media (max-width:600px){.a{display:none}}</style><p class=a>TEXT",
    "only in the dark": "<style>.a{display:none}"
    "@media (prefers-color-scheme:dark){.a{display:block}}</style><p class=a>TEXT</p>",
    "white in the dark": "<style>@media (prefers-color-scheme:dark){p{color:#fff}}</style><p>TEXT",
    "hidden in print": "<style media=print>p{display:none}</style><p>TEXT",
    "hidden under the pointer": "<style>p:hover{display:none}</style><p>TEXT",
    "another letter case": "<!doctype html><style>.A{display:none}</style><p class=a>TEXT",
    "a grandchild": "<style>div > b{display:none}</style><div><i><b>TEXT</b></i></div>",
    "not the next sibling": "<style>hr + p{display:none}</style><hr><br><p>TEXT",
    "outside the ancestor": "<style>.a p{display:none}</style><div class=a><p>a</div><p>TEXT",
    "a variable with two values": "<style>p{--c:#fff}.a{--c:#000}</style>"
    "<p class=a style=color:var(--c)>TEXT",
    "a rule in a comment": "<style>/* p{display:none} */</style><p>TEXT",
    "a misplaced end tag": "<font color=white><div></font>TEXT</div>",
    "a hidden body": "<style>body{visibility:hidden}</style><noscript>TEXT</noscript>",
}


@pytest.mark.parametrize("name", HIDDEN)
def test_hidden(name):
    assert words(page(HIDDEN[name])) & {"walrus", "otter"} == {"otter"}


@pytest.mark.parametrize("name", SHOWN)
def test_shown(name):
    assert "walrus" in words(page(SHOWN[name]))


def test_white_letters_part_words_as_spaces_do():
    assert {"cheap", "pills"} <= words(page("cheap<font color=white>x</font>pills"))


def test_a_link_that_is_not_displayed_is_not_read():
    found = words(page("<div hidden><a href=//www.bank.example>x</a></div><img src=http://a.test>"))
    assert "link:a.test" in found and "link:bank.example" not in found


def test_a_mass_of_hidden_text_is_evidence_and_a_preview_line_is_not():
    def evidence(text):
        return {word for word in words(page(f"<div hidden>{text}</div>")) if "hidden:" in word}

    assert evidence("This week: ten new recipes" + "&zwnj;&nbsp;&#847; " * 200) == set()
    assert evidence(" ".join(PADDING)) == {"hidden:250", "hidden:500"}


def test_a_plain_alternative_is_read_only_if_it_is_too_short_to_be_padding():
    def alternatives(plain, html):
        raw = multipart(message(plain), message(html, "text/html"))
        return tokenize(raw.replace(b"multipart/mixed", b"multipart/alternative")).words

    text = " ".join(PADDING)
    assert PADDING[0] not in alternatives(text, "<p>otter")
    assert "walrus" in alternatives("walrus", "<img src=otter.png>")
    assert PADDING[0] in words(multipart(message(text), message("<p>otter", "text/html")))


SPLINTERS = [
    *"{}();:,\\\"'%-.#!@\0",
    "/*",
    "1e99",
    "var(--c",
    "lab(",
    "color(",
    "calc(",
    "none",
    "é",
]


@settings(max_examples=300)
@given(
    st.sampled_from(HIDING_STYLES + HARMLESS_STYLES),
    st.lists(st.tuples(st.integers(0, 50), st.sampled_from(SPLINTERS)), max_size=4),
)
def test_a_broken_style_hides_nothing_outside_its_element(style, edits):
    for at, splinter in edits:
        style = style[:at] + splinter + style[at:]
    inline = style.replace('"', "&quot;")
    assert "otter" in words(page(f'<style>.k{{{style}}}</style><p class=k style="{inline}">a</p>'))


GREYS = [f"#{digit * 3}" for digit in "069abcdf"]
DECLARATIONS = [
    *(one for style in HIDING_STYLES + HARMLESS_STYLES for one in style.split(";")),
    *(f"{name}:{grey}" for name in ("color", "background") for grey in GREYS),
    *("font-size:5px", "font-size:70%", "opacity:.3", "margin:0 99px", "margin-top:-600px"),
]


@settings(max_examples=500)
@given(st.lists(st.lists(st.sampled_from(DECLARATIONS), max_size=3), max_size=4))
def test_looking_only_at_suspects_finds_all_that_is_hidden(styles):
    markup = "".join(f'<div style="{";".join(style)}">{n}' for n, style in enumerate(styles))
    with mock.patch.object(html, "may_hide", lambda declarations: True):
        thorough = html.read_html(markup)
    assert html.read_html(markup).text == thorough.text
