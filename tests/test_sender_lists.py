"""`allow` and `block`."""

import pytest

from imapspam import config
from tests.support.box import cli
from tests.support.mail import good

ACCOUNT = '# my account\n[[accounts]]\nusername = "me@163.com"  # 邮箱\n'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "c.toml"


def test_a_blocked_sender_is_junked_until_removed(box):
    sender = "pat@pest.example"
    assert box.cli("block", "Pest.Example").status == 0
    assert box.cli("block").out == "pest.example\n"
    box.user.deliver(good(1, From=sender))
    box.once()
    assert box.cli("block", "--remove", "@pest.example").status == 0
    box.user.deliver(good(2, From=sender))
    box.once()
    assert (box.user.where(good(1)), box.user.where(good(2))) == (["junk"], ["inbox"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[filter]\n\n", '[filter]\nallow = ["b.example"]\n\n'),
        (
            "[Filter]\nthreshold = 1 # x\n\n",
            '[Filter]\nthreshold = 1 # x\nallow = ["b.example"]\n\n',
        ),
        (
            '[filter]\nAllow = [\n  "a.example",  # work\n]\n',
            '[filter]\nAllow = [\n  "a.example",  # work\n  "b.example",\n]\n',
        ),
        (
            '[[accounts]]\nusername = "a@qq.com"\n[filter]\nallow = []\n',
            '[[accounts]]\nusername = "a@qq.com"\n[filter]\nallow = ["b.example"]\n',
        ),
        ('filter.allow = ["a.example"]\n', 'filter.allow = ["a.example", "b.example"]\n'),
    ],
)
def test_an_edit_changes_nothing_else(path, before, after):
    path.write_text(before + ACCOUNT, "utf-8")
    for _ in range(2):
        assert cli("--config", path, "allow", "b.example").status == 0
        assert path.read_text("utf-8") == after + ACCOUNT


@pytest.mark.parametrize(
    "start", ["", "filter = {}\n", "filter = { threshold = 1 }\n", "filter.threshold = 1\n"]
)
def test_any_way_of_writing_the_table(path, start):
    path.write_text(start + ACCOUNT, "utf-8")
    assert cli("--config", path, "allow", "a@b.example", "*.cn").status == 0
    assert "moved a@b.example" in cli("--config", path, "block", "a@b.example").out
    lists = config.load(path).filter
    assert (lists.allow, lists.block) == (["*.cn"], ["a@b.example"])
    assert ACCOUNT in path.read_text("utf-8")


def test_an_edit_keeps_the_link_the_mode_and_windows_line_ends(path, tmp_path):
    real, original = tmp_path / "real.toml", ACCOUNT.replace("\n", "\r\n").encode("utf-8-sig")
    real.write_bytes(original)
    real.chmod(0o640)
    path.symlink_to(real)
    assert cli("--config", path, "allow", "a.example").status == 0
    assert path.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert real.read_bytes() == original + b'\r\n[filter]\r\nallow = ["a.example"]\r\n'


@pytest.mark.parametrize(
    "entry",
    [
        "a.example，b.example",
        "a@b.example;c",
        "a＠b.example",
        "ａ.example",
        "a@",
        "boss",
        "*",
        "a..b",
    ],
)
def test_what_is_no_address_or_domain_is_refused_by_name(path, entry):
    path.write_text(ACCOUNT, "utf-8")
    status, out, err = cli("--config", path, "block", "fine.example", entry)
    assert (status, out) == (2, "") and f'"{entry}"' in err
    assert path.read_text("utf-8") == ACCOUNT


def test_remove_repairs_a_config_and_names_what_is_not_there(path):
    path.write_text('[filter]\nallow = ["a.example、b.example"]\n', "utf-8")
    assert cli("--config", path, "allow").status == 2
    assert "c.example is not on" in cli("--config", path, "allow", "--remove", "c.example").err
    assert cli("--config", path, "allow", "--remove", "a.example、b.example").status == 0
    assert cli("--config", path, "allow") == (0, "", "")


@pytest.mark.parametrize(
    "pasted",
    [
        "Deals.List.example",
        "<deals.list.example>",
        '"Deals, 每日" <deals.list.example>',
        "List-ID: Deals <deals.list.example> ",
    ],
)
def test_a_mailing_list_is_named_as_people_paste_it(path, pasted):
    path.write_text(ACCOUNT, "utf-8")
    assert cli("--config", path, "block", "--list", pasted).status == 0
    assert cli("--config", path, "block").out == "list:deals.list.example\n"
    assert "moved" in cli("--config", path, "allow", "--list", "deals.list.example").out
    assert cli("--config", path, "allow", "--remove", "--list", pasted).status == 0
    assert config.load(path).filter == config.Filter()


@pytest.mark.parametrize("pasted", ["", "Deals", "deals@list.example", "a.example b.example", "<>"])
def test_what_is_no_list_id_is_refused(path, pasted):
    path.write_text(ACCOUNT, "utf-8")
    status, _, err = cli("--config", path, "block", "fine.example", "--list", pasted)
    assert status == 2 and "List-Id" in err and path.read_text("utf-8") == ACCOUNT


def test_a_list_written_by_hand_is_read_and_removed_as_it_is_printed(path):
    path.write_text('[filter]\nblock = ["List: <Deals.example>"]\n', "utf-8")
    assert config.load(path).filter.block == ["list:deals.example"]
    assert cli("--config", path, "block", "--remove", "list:deals.example").status == 0
    assert config.load(path).filter.block == []


KID = '[[accounts]]\nname = "Kid"\nusername = "kid@163.com"\n'
OAUTH = '\n# sign-in\n[accounts.oauth]\nprovider = "google"\nclient_id = "a"\n'


@pytest.mark.parametrize(
    "text",
    [
        KID + ACCOUNT,
        ACCOUNT + KID + "\n[filter]\nthreshold = 1\n",
        KID + OAUTH + ACCOUNT,
        'accounts = [{ username = "me@163.com" }, { name = "Kid", username = "kid@163.com" }]\n',
    ],
)
def test_account_edits_and_lists_that_accounts_own(path, text):
    path.write_text(text, "utf-8")
    for_kid = "--config", path, "--account", "kid"
    assert "the block list of kid" in cli(*for_kid, "block", "shop.example").out
    assert cli("--config", path, "allow", "shop.example").status == 0
    loaded = config.load(path)
    blocked = {account.name: loaded.filter_for(account).block for account in loaded.accounts}
    assert blocked == {"Kid": ["shop.example"], "me@163.com": []}
    assert (cli(*for_kid, "block").out, cli(*for_kid, "allow").out) == ("shop.example\n", "")
    assert "--account NAME" in cli("--config", path, "block", "--remove", "shop.example").err
    assert cli(*for_kid, "block", "--remove", "shop.example").status == 0
    assert cli(*for_kid, "block").out == ""


@pytest.mark.parametrize("arguments", [[], ["a.example"], ["--remove", "a.example"]])
def test_an_unknown_account_changes_nothing(path, arguments):
    path.write_text(KID, "utf-8")
    status, _, err = cli("--config", path, "--account", "kit", "block", *arguments)
    assert status == 2 and "use one of: Kid" in err and path.read_text("utf-8") == KID


def test_an_accounts_block_beats_a_shared_allow(box):
    box.configure(filter={"allow": ["shop.example"]})
    assert box.cli("--account", "mine", "block", "shop.example").status == 0
    assert box.delivered(good(1, From="offers@shop.example")) == "junk"


def test_an_alias_is_blocked_listed_and_removed(path):
    path.write_text(ACCOUNT, "utf-8")
    arguments = "--to", "Me <Me+Shop@163.com>", "--to", "old@example.org"
    assert cli("--config", path, "block", *arguments).status == 0
    assert cli("--config", path, "block").out == "to:me+shop@163.com\nto:old@example.org\n"
    assert cli("--config", path, "block", "--remove", *arguments).status == 0
    assert config.load(path).filter.block == []


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("block --to ME@163.com", "would junk all the mail of me@163.com"),
        ("block to:me@163.com", "would junk all"),
        ("block --to pat@example.org", "would junk all the mail of pat"),
        ("--account pat block --to pat@example.org", "would junk all"),
        ("block --to 163.com", '"163.com" is no address'),
        ("block Me@163.com", "block --to ALIAS"),
        ("block me+shop@163.com", "block --to ALIAS"),
        ("allow to:old@example.org", "can only be blocked"),
    ],
)
def test_a_mistake_about_ones_own_addresses_changes_nothing(path, arguments, advice):
    text = ACCOUNT + '[[accounts]]\nusername = "pat"\nhost = "imap.example.org"\n'
    path.write_text(text, "utf-8")
    status, out, err = cli("--config", path, *arguments.split())
    assert (status, out) == (2, "") and advice in err and path.read_text("utf-8") == text


def test_one_account_may_block_the_address_of_another(path):
    path.write_text(ACCOUNT + KID, "utf-8")
    arguments = "--account", "kid", "block", "me@163.com", "--to", "me@163.com"
    assert cli("--config", path, *arguments).status == 0
    assert config.load(path).accounts[1].block == ["me@163.com", "to:me@163.com"]


def test_a_blocked_alias_ends_all_mail_to_it_but_an_allowed_senders(box):
    box.cli("block", "--to", "leak@example.com")
    box.cli("allow", "shop.example")
    to_alias = (
        good(1, To="Me <Leak@example.com>"),
        good(2, To="undisclosed-recipients:;", Delivered_To="leak+x@example.com"),
        good(3, Received="from a.example by mx.example.com for <leak@example.com>; 1 Jan 2026"),
    )
    others = good(4), good(5, To="leak@example.com", From="a@shop.example")
    assert box.delivered(*to_alias, *others) == "junk junk junk inbox inbox"
