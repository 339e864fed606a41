"""The commands in a Chinese locale, and what must not change with it."""

import ctypes
import gettext
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imapspam.cli.app import COMMANDS
from imapspam.display import width_of, wrapped
from imapspam.language import wants_chinese
from tests.support.box import PROGRAM, cli
from tests.support.dovecot import PASSWORD
from tests.support.mail import good, spam
from tests.support.terminal import converse

README = Path(__file__).parents[1] / "README.zh-CN.md"
ENGLISH_PROSE = re.compile(r"(?<!--)\b(the|is|are|to|of|and|not|for|with|in|no|your?)\b(?![-_])")


@pytest.fixture
def locale(monkeypatch):
    """Returns a function that leaves only the given locale variables set."""

    def choose(**variables):
        for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
            monkeypatch.delenv(name, raising=False)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    domain = gettext.textdomain()
    yield choose
    gettext.textdomain(domain)


@pytest.fixture
def chinese(locale):
    locale(LANG="zh_CN.UTF-8")


def assert_chinese(text, *expected):
    assert not ENGLISH_PROSE.search(re.sub(r"\S*/\S*", "", text)), text
    assert [words for words in expected if words not in text] == [], text


@pytest.mark.parametrize(
    ("variables", "is_chinese"),
    [
        ({"LANG": "zh_CN.UTF-8"}, True),
        ({"LANG": "zh_CN.GBK"}, True),
        ({"LANG": "zh_TW.UTF-8"}, True),
        ({"LANG": "en_US.UTF-8", "LC_MESSAGES": "zh_HK"}, True),
        ({"LC_MESSAGES": "en_US", "LC_ALL": "zh_SG.UTF-8"}, True),
        ({"LC_ALL": "C.UTF-8", "LANGUAGE": "zh"}, True),
        ({"LANGUAGE": "ja:zh_CN:en"}, True),
        ({"LANGUAGE": "", "LANG": "zh_CN"}, True),
        ({"LANGUAGE": "en_GB:zh_CN", "LANG": "zh_CN"}, False),
        ({"LANGUAGE": "zh_CN:zh", "LC_ALL": "C"}, False),
        ({"LANG": "zh_CN.UTF-8", "LC_MESSAGES": "de_DE"}, False),
        ({"LANG": "C"}, False),
    ],
)
def test_our_words_and_clicks_follow_the_locale(locale, variables, is_chinese):
    locale(**variables)
    assert cli("stats").err == (
        "imapspam: 没有 'stats' 这个命令；请参阅 `imapspam --help`\n"
        if is_chinese
        else "imapspam: No such command 'stats'; see `imapspam --help`\n"
    )


@pytest.mark.parametrize(("code", "is_chinese"), [(0x804, True), (0x404, True), (0x409, False)])
def test_windows_goes_by_its_display_language(locale, monkeypatch, code, is_chinese):
    locale()
    kernel = SimpleNamespace(GetUserDefaultUILanguage=lambda: code)
    with monkeypatch.context() as patch:
        patch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
        patch.setattr(sys, "platform", "win32")
        assert wants_chinese() == is_chinese


def test_a_locale_that_is_not_installed_gives_utf_8(locale):
    locale(LC_ALL="zh_SG.nowhere")
    assert "用法: imapspam" in subprocess.check_output([*PROGRAM, "--help"]).decode()


def test_all_help_is_chinese_and_fits_the_terminal(chinese, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    for command in ([], *([name] for name in COMMANDS)):
        text = cli(*command, "--help").out
        assert_chinese(text, "用法", "选项:", "显示此帮助")
        assert max(map(width_of, text.splitlines())) <= 60, text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("review --jsn", "没有"),
        ("review --limit many", "不是有效的整数"),
        ("review --days 0", "范围"),
        ("review --search", "需要一个值"),
        ("review --json=yes", "不接受值"),
        ("service upstart", "之一"),
        ("status now", "多余的参数"),
        ("explain", "缺少参数"),
        ("--account me", "缺少命令"),
        ("status", "请运行 `imapspam init`"),
        ("evaluate missing", "文件或目录不存在"),
    ],
)
def test_mistakes_are_told_in_chinese_with_the_same_exit_status(chinese, arguments, words):
    outcome = cli(*arguments.split())
    assert outcome.status == 2
    assert_chinese(outcome.err, words)


def test_init_asks_in_chinese(chinese, new_box, dovecot):
    box = new_box().fill()
    dialogue = [
        ("邮箱地址", box.username),
        ("IMAP 服务器", "１２７.０.０.１"),
        ("端口", dovecot.tls_port),
        ("加密方式", ""),
        ("证书", dovecot.ca_file),
        ("请选择", "２"),
        ("授权码", "mistyped"),
        ("授权码", PASSWORD),
        ("待确认", "是"),
    ]
    assert_chinese(converse([*PROGRAM, "init"], dialogue), "拒绝了", "垃圾邮件夹 Junk", "回测")

    line = cli("service", "cron").out.replace(sys.executable, "/path/to/python")
    line = line.replace(os.environ["XDG_CONFIG_HOME"], "/home/me/.config")
    assert f"```cron\n{line}```" in README.read_text("utf-8")


def test_daily_use_is_in_chinese(chinese, box):
    box.user.deliver(spam(1), good(1))
    assert_chinese(box.cli("run", "--once", "--dry-run").out, "将留在原处（正常邮件，依据：分数）")
    assert_chinese(box.once().out, "已移入垃圾邮件夹")
    assert_chinese(box.cli("status").out, "正在过滤", "拦截 1 封")
    assert_chinese(box.cli("doctor").out, "  正常    文件夹        垃圾邮件夹：Junk")
    [caught] = [item for item in box.cli("review", "--json").json() if item["place"] == "junk"]
    assert_chinese(box.cli("explain", caught["id"]).out, "处理：    放在垃圾邮件夹", "合计")
    assert_chinese(converse(box.command("review", "--all"), []), "发件人", "垃圾邮件夹")

    assert_chinese(box.cli("report", box.folder / "report.html").out, "已写入")
    page = (box.folder / "report.html").read_text("utf-8")
    assert '<html lang="zh-CN">' in page
    assert_chinese(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", page), "每周统计", "阈值")

    converse(box.command("undo"), [("放回收件箱吗", "否")])
    assert box.user.where(spam(1)) == ["junk"]
    answers = [("放回收件箱吗", "也许"), ("放回收件箱吗", "是")]
    assert_chinese(converse(box.command("undo"), answers), "请回答", "已把 1 封")
    assert box.user.where(spam(1)) == ["inbox"]


def test_what_scripts_read_does_not_change(locale, box):
    box.delivered(spam(1), good(1))
    file = box.folder / "one.eml"
    file.write_bytes(spam(2).raw)
    identity = box.cli("review", "--json").json()[0]["id"]

    def outputs():
        listings = [["status"], ["doctor"], ["review"], ["sweep"], ["explain", identity]]
        files = [["explain", file], ["classify", file], ["tokens", file]]
        commands = [[*command, "--json"] for command in listings + files]
        outcomes = [box.cli(*command) for command in (*commands, *files[1:], ["export"])]
        assert all(outcome.status == 0 and outcome.out for outcome in outcomes)
        rows = [line for line in box.cli("review", "--all").out.splitlines() if "\t" in line]
        assert len(rows) > 2
        return [outcome.out for outcome in outcomes], rows

    english = outputs()
    locale(LANG="zh_CN.UTF-8")
    assert outputs() == english


def test_a_failure_is_notified_in_chinese_and_read_later_in_any_language(locale, box):
    notice = box.folder / "notice"
    box.settings["notify_command"] = f"cat > '{notice}'"
    box.configure()
    (box.folder / "password").write_text("wrong")
    locale(LANGUAGE="zh_CN")
    assert box.cli("run", "--once").status == 1
    assert_chinese(notice.read_text("utf-8"), "未能过滤", "授权码")
    assert_chinese(box.cli("status").out, "出现故障", "授权码")
    data = box.cli("status", "--json").out, box.cli("doctor", "--json").out
    locale(LANGUAGE="en")
    assert "refused the login" in box.cli("status").out
    assert (box.cli("status", "--json").out, box.cli("doctor", "--json").out) == data


def test_the_demo_is_told_in_chinese(chinese):
    story = cli("demo").out
    assert_chinese(
        re.sub(r"(?m)(移入垃圾邮件夹|留在收件箱) .*", r"\1", story), "1. 首次", "移入垃圾邮件夹"
    )


def test_evaluate_speaks_chinese_but_not_into_a_pipe(chinese, tmp_path):
    for name, mail in (("spam", spam(1)), ("ham", good(1))):
        (tmp_path / name).write_bytes(mail.raw)
    (tmp_path / "index").write_text("spam spam\nham ham\n")
    assert_chinese(converse([*PROGRAM, "evaluate", tmp_path / "index"], []), "召回率")
    assert cli("evaluate", tmp_path / "index").out.startswith("2 messages scored")


def test_an_english_run_opens_no_catalogue(box):
    probe = (
        "import sys; from imapspam.cli import main;"
        "sys.addaudithook(lambda event, args: event == 'open' and print(args[0])); main()"
    )
    command = [sys.executable, "-c", probe, "--config", box.config, "run", "--once"]
    for language, is_loaded in (("en", False), ("zh", True)):
        opened = subprocess.check_output(
            command, env={**os.environ, "LANGUAGE": language}, text=True
        )
        assert bool(re.search(r"\.mo$|imapspam/.*\b(help|columns)\.", opened, re.M)) == is_loaded


@given(st.lists(st.sampled_from(["过滤", "，", "（好）", " ", " a@b.example ", "。"]), max_size=40))
def test_wrapping_loses_nothing_and_keeps_addresses_and_punctuation_in_place(pieces):
    text = re.sub("[，。][，。 ]+| +(?=[，。])", "，", "开始" + "".join(pieces))
    text = re.sub("，[，。]+", "，", text)
    lines = wrapped(text, 24, "  ")
    assert "".join("".join(lines).split()) == "".join(text.split())
    assert sum(line.count("a@b.example") for line in lines) == text.count("a@b.example")
    for line in lines:
        assert width_of(line) <= 24
        assert line.lstrip()[0] not in "，。）" and line[-1] != "（"
