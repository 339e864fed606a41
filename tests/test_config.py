"""Settings and the command line."""

import logging
import re
import subprocess
from pathlib import Path

import pytest

from imapspam import __version__, config
from tests.support.box import PROGRAM, cli
from tests.support.mail import spam

ACCOUNT = '[[accounts]]\nusername = "me@163.com"\n'
EXAMPLE = Path(__file__).parent.parent / "config.example.toml"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "c.toml").write_bytes(text.encode(encoding))
    return config.load(tmp_path / "c.toml")


def test_the_example_loads_and_mentions_every_setting():
    [account] = config.load(EXAMPLE).accounts
    assert (account.host, account.port, account.security) == ("imap.163.com", 993, "tls")
    for table in (config.Config, config.Filter, config.Account, config.OAuth):
        assert [
            key for key in table.__struct_fields__ if key not in EXAMPLE.read_text("utf-8")
        ] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_config_as_people_save_it(tmp_path, encoding):
    text = f'[filter]\nmethod = "joint"\n{ACCOUNT}junk_folder = "垃圾邮件"\n'
    clean = load(tmp_path, text)
    assert (
        load(
            tmp_path, text.replace("\n", "\r\n\r\n").replace('method = "j', 'Method = "J'), encoding
        )
        == clean
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("pol_seconds = 1", "unknown setting pol_seconds; allowed: state_dir, poll_seconds"),
        ("poll_seconds = 0", "poll_seconds must be a number above 0"),
        ('[filter]\nmethod = "best"', "filter.method must be weighted, graham, joint or bayes"),
        ('[filter]\nmethod = "joint"\nthreshold = 2', "filter.threshold must be a probability"),
        ('[filter]\nblock = "a.example"', "filter.block must be a list"),
        ('[filter]\nblock = [""]', "filter.block must be a list"),
        ('[accounts]\nusername = "a"', "accounts must be tables headed [[accounts]]"),
        ('[[accounts]]\nname = "a"', "accounts[1].username is missing"),
        ('[[accounts]]\nusername = "a@unknown.example"', "accounts[1].host must be"),
        (ACCOUNT + 'password = "hunter2"', "unknown setting accounts[1].password; allowed:"),
        (ACCOUNT + 'security = "none"', "security may be none only on loopback"),
        (
            ACCOUNT + 'password_env = "A"\npassword_file = "b"',
            "sets both password_env and password_file",
        ),
        (
            ACCOUNT
            + '[accounts.oauth]\nprovider = "google"\nclient_id = "a"\ntoken_url = "http://a.example"',
            "must start with https",
        ),
        (ACCOUNT + "poll_seconds = 5", "poll_seconds is in the wrong table; it belongs at the top"),
        (ACCOUNT + "settle_days = 1", "it belongs under the heading [filter]"),
        (ACCOUNT + 'allow = ["a b"]', "accounts[1].allow must be a list"),
        (ACCOUNT + "notify_command = 1", "accounts[1].notify_command must be a command line"),
        (
            f'[filter]\nmethod = "joint"\n{ACCOUNT}threshold = 2',
            "accounts[1].threshold must be a probability",
        ),
        ('[filter]\njunk_folder = "Spam"', "it belongs under the heading [[accounts]]"),
        (ACCOUNT + '[oauth]\nclient_id = "a"', "head it [accounts.oauth]"),
        ('[filter]\nallow = ["a.example，b.example"]', '"a.example，b.example" is neither'),
        ("[filter]\nallow = []\nAllow = []", "filter.allow is set twice"),
        (ACCOUNT + 'unsure_folder = "Inbox"', "unsure_folder names Inbox, which is already the"),
        (ACCOUNT + 'watch_folders = [" INBOX"]', "watch_folders names INBOX, which is already the"),
        (ACCOUNT + 'unsure_folder = "a"\nwatch_folders = ["A"]', "is already unsure_folder"),
        (ACCOUNT + 'junk_folder = "Spam"\nunsure_folder = "spam"', "is already junk_folder"),
        (ACCOUNT + 'sent_folder = "Out"\nwatch_folders = ["Out"]', "is already sent_folder"),
        (ACCOUNT + 'watch_folders = "Shops"', "watch_folders must be a list of folder names"),
        (ACCOUNT + 'watch_folders = [" "]', "watch_folders must be a list of folder names"),
        (ACCOUNT * 2, "accounts[2].name repeats"),
        ("state_dir = “x”", "is not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_what_is_allowed(tmp_path, text, complaint):
    (tmp_path / "c.toml").write_text(text, "utf-8")
    status, _, err = cli("--config", tmp_path / "c.toml", "status")
    assert status == 2 and err.count("\n") == 1
    assert complaint in err and "c.toml" in err and "hunter2" not in err


def test_the_folders_to_watch_and_for_unsure_mail_are_off_until_named(tmp_path):
    [account] = load(tmp_path, ACCOUNT).accounts
    assert (account.unsure_folder, account.watch_folders) == ("", [])
    text = ACCOUNT + 'unsure_folder = "待确认"\nwatch_folders = ["Shops ", "Lists/News"]'
    [account] = load(tmp_path, text).accounts
    assert (account.unsure_folder, account.watch_folders) == ("待确认", ["Shops", "Lists/News"])


def test_an_account_refines_the_shared_settings(tmp_path):
    settings = load(
        tmp_path,
        f"""notify_command = "shared"
        [filter]
        threshold = 1
        allow = ["*@shop.example", "work.example"]
        block = ["games.example"]
        {ACCOUNT}
        [[accounts]]
        username = "kid@163.com"
        threshold = 0.2
        notify_command = ""
        allow = ["Games.example"]
        block = ["shop.example"]
        """,
    )
    mine, kids = settings.accounts
    assert settings.filter_for(kids) == config.Filter(
        threshold=0.2, allow=["work.example", "games.example"], block=["shop.example"]
    )
    assert settings.filter_for(mine) == settings.filter_for(None) == settings.filter
    assert [settings.notify_command_for(account) for account in (mine, kids)] == ["shared", ""]


def test_an_accounts_threshold_holds_for_passes_and_for_every_command(box):
    file, page = box.folder / "one.eml", box.folder / "report.html"
    file.write_bytes(spam(2).raw)

    def outputs():
        assert box.cli("report", page).status == 0
        [threshold] = re.findall(r"threshold is now \S+", page.read_text("utf-8"))
        commands = ["classify", file], ["explain", file], ["status"], ["review", "--json"]
        return [threshold, *(box.cli(*command).out for command in commands)]

    box.configure(threshold=9.5)
    assert box.delivered(spam(1)) == "inbox"
    by_own = outputs()
    box.configure(threshold=None)
    assert all(own != default for own, default in zip(by_own, outputs(), strict=True))
    box.configure(filter={"threshold": 9.5})
    assert outputs() == by_own


def test_an_accounts_notify_command_replaces_the_shared_one(box):
    box.settings["notify_command"] = f"cat > '{box.folder / 'shared'}'"
    box.configure(notify_command=f"cat > '{box.folder / 'own'}'")
    (box.folder / "password").write_text("wrong")
    assert box.cli("run", "--once").status == 1
    assert "has not filtered" in (box.folder / "own").read_text()
    assert not (box.folder / "shared").exists()


def test_an_account_name_cannot_leave_the_state_folder(tmp_path):
    settings = load(tmp_path, ACCOUNT + 'name = "../../x"')
    assert settings.database(settings.accounts[0]).parent == Path(settings.state_dir, "accounts")


@pytest.mark.parametrize(
    "arguments",
    [["frobnicate"], ["run", "--twice"], ["run"], ["train"], ["--account", "x", "export"]],
)
def test_a_usage_mistake_is_one_line_and_status_2(arguments):
    status, out, err = cli(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)


def test_help_puts_everyday_commands_first_and_research_tools_apart():
    _, listing = cli("--help").out.split("Everyday commands:")
    everyday, upkeep, research = (
        set(re.findall(r"(?m)^  (\w+) ", section)) for section in listing.split("\n\n")
    )
    assert {"run", "review", "block"} <= everyday and "backup" in upkeep
    assert research == {"train", "classify", "tokens", "evaluate", "export"}
    assert "..." not in listing


def test_help_version_and_completion(monkeypatch):
    assert cli("--version") == (0, f"imapspam {__version__}\n", "")
    assert "sweep" in cli("--help").out
    for name, value in (
        ("_IMAPSPAM_COMPLETE", "bash_complete"),
        ("COMP_WORDS", "imapspam sw"),
        ("COMP_CWORD", "1"),
    ):
        monkeypatch.setenv(name, value)
    assert subprocess.run(PROGRAM, capture_output=True, text=True).stdout.split() == ["plain,sweep"]


@pytest.mark.parametrize("arguments", [["--debug", "run"], ["run", "--debug"]])
def test_a_fault_of_ours_is_one_line_and_debug_shows_the_traceback(monkeypatch, arguments):
    def fail(selection):
        logging.getLogger("imapclient").debug("a library's secret")
        raise KeyError("\x1b[2J")

    monkeypatch.setattr("imapspam.cli.selection.Selection.config", property(fail))
    status, _, err = cli(*arguments)
    assert status == 1 and "Traceback" in err and "secret" not in err and "\x1b" not in err
    status, _, err = cli("run")
    assert (status, err.count("\n")) == (1, 1) and "--debug" in err
