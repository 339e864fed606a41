"""`report`: the page about the user's own mailbox."""

import time
from importlib.resources import files

import pytest
from selectolax.lexbor import LexborHTMLParser

from imapspam.pages import frame
from tests.support.mail import good, many, novel, spam

HOSTILE = "</td><script>alert(1)</script><img src=//x.example> =?utf-8?q?=E2=80=AE=E5=91=A8?="


def report(box):
    file = box.folder / "report.html"
    outcome = box.cli("report", file)
    assert outcome.status == 0, outcome.err
    return LexborHTMLParser(file.read_text("utf-8"))


def texts(page, selector):
    return [node.text() for node in page.css(selector)]


def test_the_style_sheet_comes_through_escaping_whole():
    style = files("imapspam.pages").joinpath("style.css").read_text("utf-8")
    assert texts(LexborHTMLParser(frame.page("Title")), "style") == [style]


def test_it_shows_what_was_caught_missed_rescued_doubted_and_settled(box, monkeypatch):
    wanted, pest = spam(1, From="club@shop.example"), novel(1, From="pest@novel.example")
    box.user.deliver(wanted, pest, *many(spam, 3, start=2), good(1))
    box.once()
    box.user.drag(wanted, "junk", "inbox")
    box.user.drag(pest, "inbox", "junk")
    box.once()
    box.user.deliver(good(2, Subject=HOSTILE), to="junk")
    box.once()
    next_week = time.time() + 7 * 86400
    monkeypatch.setattr(time, "time", lambda: next_week)
    page = report(box)
    counts = [str(count) for count in box.status()["last_30_days"].values()]
    assert texts(page, ".totals b") == counts == ["4", "1", "1"]
    assert [texts(row, "td")[1:] for row in page.css("details tr")[1:3]] == [["0"] * 3, counts]
    assert "threshold" in texts(page, "figure")[1] and "mine: stale" in page.text()
    doubtful, senders = texts(page, "table.mail")
    assert "<script>alert(1)</script>" in doubtful and "\\u202e周" in doubtful
    assert "is trustedclub@shop.example" in senders and "goes to Junkpest@novel" in senders
    assert not page.css("script, link, [src], [href]")


@pytest.mark.parametrize("method", ["weighted", "graham"])
def test_it_works_before_the_first_pass_and_with_a_single_score(new_box, method):
    box = new_box()
    box.configure(filter={"method": method})
    assert texts(report(box), ".totals b") == ["0"] * 3
    box.train().user.deliver(good(1))
    box.once()
    assert len(report(box).css("figure rect")) == 1


def test_only_its_owner_can_read_it_and_it_replaces_only_a_page(new_box):
    box = new_box()
    file = box.folder / "report.html"
    file.write_text("old")
    file.chmod(0o644)
    report(box)
    assert file.stat().st_mode & 0o077 == 0
    config = box.config.read_text()
    for wrong in (box.config, box.folder, box.folder / "no/such/report.html"):
        outcome = box.cli("report", wrong)
        assert outcome.status == 2 and str(wrong) in outcome.err
    assert box.config.read_text() == config
