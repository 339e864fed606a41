"""The folder for unsure mail, and watched folders, on real servers."""

import pytest

from tests.support.mail import good, many, novel, spam
from tests.support.user import SEEN

ALWAYS_UNSURE = {"threshold": 9}  # leaves made-up spam below the threshold, but far from good


@pytest.fixture
def unsure(anywhere):
    """A trained mailbox whose folder for unsure mail the filter has had to create."""
    anywhere.configure(unsure_folder="待确认")
    anywhere.train().user.folders["unsure"] = "待确认"
    anywhere.configure(ALWAYS_UNSURE)
    return anywhere


@pytest.fixture
def watching(anywhere):
    anywhere.user.create("Shops")
    anywhere.configure(watch_folders=["shops"])
    return anywhere


def drag(box, message, source, target):
    box.user.drag(message, source, target)
    box.run()


def test_unsure_mail_gets_a_folder_and_only_leaving_it_teaches(unsure):
    box, mail = unsure, many(spam, 4, start=1)
    assert "待确认" in [name for _, _, name in box.user.client.list_sub_folders()]
    assert box.delivered(*mail, good(1)) == "unsure unsure unsure unsure inbox"
    box.configure({"settle_days": 0})
    drag(box, mail[0], "unsure", "trash")
    assert (box.learned(), box.status()["last_30_days"]["caught"]) == ((0, 0), 0)
    drag(box, mail[1], "unsure", "junk")
    assert box.learned() == (1, 0)
    drag(box, mail[1], "junk", "unsure")
    assert box.learned() == (0, 0)
    drag(box, mail[2], "unsure", "inbox")
    assert (box.learned(), box.places(mail[2])) == ((0, 1), "inbox")
    drag(box, mail[2], "inbox", "unsure")
    assert box.learned() == (0, 0)


def test_what_lies_in_the_unsure_folder_or_is_put_there_teaches_nothing(new_box):
    box = new_box()
    box.user.create("Unsure")
    box.user.deliver(*many(novel, 3), to="Unsure")
    box.configure({"settle_days": 0}, unsure_folder="Unsure")
    before = box.train().export()
    drag(box, good(1000), "inbox", "Unsure")
    drag(box, spam(1000), "junk", "Unsure")
    assert box.export() == before
    assert box.places(good(1000), spam(1000)) == "Unsure Unsure"


def test_trusted_writers_and_big_firms_notices_are_never_put_aside(new_box):
    box = new_box()
    vouched = {"Authentication_Results": "mx.example.com; dmarc=pass"}
    box.user.create("Unsure")
    box.user.deliver(*many(spam, 12), to="junk")
    box.user.deliver(*(good(number, **vouched) for number in range(100, 145)), flags=[SEEN])
    box.user.deliver(good(1, From=box.username, To="pat@spam.example"), to="sent")
    box.configure(ALWAYS_UNSURE, unsure_folder="Unsure")
    box.once()
    code = {"Subject": "Your verification code is 481516", **vouched}
    mail = spam(1, From="pat@spam.example"), spam(2, From="a@example.org", **code), spam(3, **code)
    assert box.delivered(*mail) == "inbox inbox Unsure"


def test_unsure_mail_is_listed_and_can_be_undone(new_box):
    box = new_box()
    box.user.create("Unsure")
    box.train().configure(ALWAYS_UNSURE, unsure_folder="Unsure")
    box.user.deliver(spam(1))
    assert "would move to the unsure folder" in box.cli("run", "--once", "--dry-run").out
    assert "moved to the unsure folder" in box.run().out
    [item] = box.cli("review", "--json").json()
    assert (item["place"], item["doubt"]) == ("unsure", "unsure")
    assert "In the unsure folder" in box.cli("explain", item["id"]).out
    box.cli("undo", item["id"])
    box.run()
    assert (box.places(spam(1)), box.learned()) == ("inbox", (0, 0))


def test_a_move_to_the_unsure_folder_ends_with_the_setting(new_box):
    box = new_box().train()
    box.configure(ALWAYS_UNSURE, unsure_folder="Unsure")
    box.user.deliver(spam(1))
    box.relay.before = lambda command: command.startswith("UID MOVE") and "NO [OVERQUOTA] full"
    assert box.cli("run", "--once").status == 1
    box.relay.before = lambda command: None
    box.configure(unsure_folder=None)
    box.run()
    assert box.places(spam(1)) == "inbox"


def test_a_watched_folder_is_filtered_and_gets_back_what_is_taken_back(watching):
    box = watching.train()
    club = [spam(number, From="club@spam.example") for number in (1, 2)]
    box.user.deliver(*club, spam(3, From="third@spam.example"), good(1), to="Shops")
    box.run()
    assert box.places(*club, spam(3), good(1)) == "junk junk junk Shops"
    [item] = box.cli("review", "--json", "--search", "third@").json()
    box.cli("undo", item["id"])
    drag(box, club[0], "junk", "Shops")
    assert box.places(*club, spam(3)) == "Shops Shops Shops"
    assert box.learned() == (0, 1)


def test_sweep_covers_a_watched_folder(watching):
    box = watching
    box.user.deliver(spam(1), good(1), to="Shops")
    box.fill().once()
    box.cli("sweep", "--yes")
    assert box.places(spam(1), good(1)) == "junk Shops"


def test_mail_that_the_user_files_in_a_watched_folder_stays(new_box):
    box = new_box()
    box.user.create("Shops")
    box.configure(watch_folders=["Shops"])
    box.train().delivered(novel(1), novel(2))
    drag(box, novel(1), "inbox", "Shops")
    drag(box, novel(2), "inbox", "junk")
    assert box.places(novel(1)) == "Shops"


def test_a_missing_watched_folder_is_named_once_and_stops_nothing(box):
    box.configure(watch_folders=["Typo"])
    box.user.deliver(spam(1))
    assert "Typo (watch_folders) is not on the server" in box.run().err
    assert box.places(spam(1)) == "junk"
    assert "Typo (watch_folders)" in box.cli("doctor").out


@pytest.mark.parametrize("setting", [{"watch_folders": ["Trash"]}, {"unsure_folder": "junk"}])
def test_a_special_folder_can_be_neither_watched_nor_unsure(box, setting):
    box.configure(**setting)
    outcome = box.cli("run", "--once")
    assert outcome.status == 1 and "name another in the config" in outcome.err
