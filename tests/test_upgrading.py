"""A database of an earlier format meets its mailbox, on a real server."""

import gzip
from pathlib import Path

import pytest

from imapspam.scoring.document import READING
from imapspam.store.database import open_database
from imapspam.store.lessons import Lessons
from imapspam.sync import headers, passes
from tests.support.mail import good, many, spam
from tests.support.user import SEEN

FIXTURES = Path(__file__).parent / "fixtures"
# Format 1 computed this identity for the message below, whose subject is raw GBK.
FORMER_IDENTITY = "8e7ebb6ad01d9a08f1086d762102406c"
_PLAIN = spam(1, Subject="SUBJECT")
ODD = _PLAIN._replace(raw=_PLAIN.raw.replace(b"SUBJECT", "本公司代开各类发票".encode("gbk")))


def restore(box, version):
    box.database.parent.mkdir(parents=True)
    box.database.write_bytes(
        gzip.decompress((FIXTURES / f"format-{version}.sqlite3.gz").read_bytes())
    )
    return box


def as_in_the_fixture(box, rescued):
    """The fixture holds the first run of `Box.fill`, one rescue, and one drag into Junk."""
    box.user.deliver(*many(spam, 12), good(1000), to="junk")
    box.user.deliver(*many(good, 45)[1:], flags=[SEEN])
    box.user.deliver(rescued)
    return box


def outdated(box):
    with open_database(box.database, "read") as database:
        return sum(document.reading != READING for document in Lessons(database).all_documents())


def test_an_upgraded_mailbox_comes_to_score_as_a_fresh_one(new_box, monkeypatch, tmp_path):
    monkeypatch.setattr(passes, "READ_AGAIN_AT_ONCE", 40)
    box = as_in_the_fixture(restore(new_box(), 1), spam(1))
    box.once()
    assert 0 < outdated(box) < 40
    box.once()
    assert outdated(box) == 0
    fresh = new_box(name="fresh")
    kinds = {"spam": [*many(spam, 12), good(1000)], "ham": [*many(good, 45)[1:], spam(1)]}
    for label, mail in kinds.items():
        (tmp_path / label).mkdir()
        for message in mail:
            (tmp_path / label / f"{message.key}.eml").write_bytes(message.raw)
        fresh.cli("train", f"--{label}", tmp_path / label)
    assert box.export() == fresh.export()
    scores = (one.cli("classify", "-", stdin=spam(7).raw).out for one in (box, fresh))
    assert len(set(scores)) == 1


def test_what_has_left_the_server_keeps_its_lesson(new_box):
    box = restore(new_box(), 1)
    before = box.export()
    box.run()
    assert (box.export(), outdated(box)) == (before, 58)


@pytest.mark.parametrize("is_in_place", [True, False], ids=["where it was", "moved since"])
def test_a_rescue_with_a_former_identity_keeps_its_lesson_and_protection(
    new_box, monkeypatch, is_in_place
):
    box = as_in_the_fixture(restore(new_box(), 1), ODD)
    [(identity,)] = box.sql("SELECT identity FROM messages WHERE state = 'rescued'")
    for table in ("messages", "copies", "lessons", "documents"):
        box.sql(f"UPDATE {table} SET identity = ? WHERE identity = ?", FORMER_IDENTITY, identity)
    if is_in_place:  # makes the fixture's UIDs those of this mailbox
        validity = box.user.client.select_folder("INBOX")[b"UIDVALIDITY"]
        [uid] = box.user.uids(ODD, "inbox")
        box.sql("UPDATE notes SET value = ? WHERE key = 'mailbox'", f'"{box.username} 127.0.0.1"')
        box.sql("UPDATE folders SET validity = ?, last_uid = ? WHERE name = 'INBOX'", validity, uid)
        box.sql("DELETE FROM copies WHERE folder = 'INBOX' AND identity != ?", FORMER_IDENTITY)
        box.sql("UPDATE copies SET uid = ? WHERE identity = ?", uid, FORMER_IDENTITY)
    box.configure({"block": ["spam.example"]})
    box.once()
    monkeypatch.setattr(headers, "former_identities", None)  # no later arrival may need them
    assert (box.delivered(spam(2)), box.places(ODD), box.learned()) == ("junk", "inbox", (1, 0))
    box.user.drag(ODD, "inbox", "junk")
    box.run()
    assert box.learned() == (2, -1)


def test_format_2_keeps_its_drags_and_rescues_but_no_slip_ends_anyone(new_box):
    entries = restore(new_box(), 2).cli("senders", "--json").json()
    assert sorted(entry["status"] for entry in entries) == ["ended", "trusted"]
