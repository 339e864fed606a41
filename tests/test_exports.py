"""Exports of mail programs are learned as their owner means them."""

import gzip
import io
import mailbox
import tarfile
from email.header import Header
from pathlib import Path

import pytest

from tests.support.box import cli
from tests.support.mail import good


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))


def mail(word, **headers):
    return good(word, body=f"xx{word}", **headers).raw


def mbox(*messages):
    return b"".join(
        b"From 1@xxx Fri Jan 01 09:00:00 +0000 2027\r\n" + m + b"\r\n" for m in messages
    )


def emlx(raw, flags=1):
    trailer = f'<?xml version="1.0"?>\n<plist><key>flags</key><integer>{flags}</integer></plist>'
    return f"{len(raw):<10}\n".encode() + raw + trailer.encode()


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)


def learned():
    lines = cli("export").out.splitlines()
    return {line.split("\t")[1].removeprefix("xx") for line in lines if line.startswith("word\t")}


LABELS = {
    "inbox": "Inbox,Opened",
    "filed": 'Archived,"Spam, eggs",Work/Sent,Bulk',
    "spam": "Unread,\r\n Spam",
    "binned": "Trash,Spam",
    "trash": "Papierkorb,Geöffnet",
    "sent": Header("已发送,重要", "utf-8").encode(),
    "draft": "Drafts",
    "chat": "Chat",
}
TAKEOUT = mbox(*(mail(word, X_Gmail_Labels=labels) for word, labels in LABELS.items()))
THUNDERBIRD = {
    "profile/prefs.js": b"user_pref()",
    "profile/pkcs11.txt": b"library=",
    "profile/Mail/Inbox": mbox(
        mail("inbox", X_Mozilla_Status="0001"),
        mail("moved", X_Mozilla_Status="0009"),
        mail("gone", X_Mozilla_Status2="00200000"),
    ),
    "profile/Mail/Inbox.msf": b"// mork",
    "profile/Mail/popstate.dat": b"# POP3 State File",
    "profile/Mail/Work": mbox(mail("filed")),
    "profile/Mail/Junk": mbox(mail("spam"), mail("rescued", X_Mozilla_Status="0008")),
    "profile/Mail/Sent-1": mbox(mail("sent")),
    "profile/Mail/Trash.sbd/Old": mbox(mail("trash")),
}
APPLE = {
    "V10/INBOX.mbox/Info.plist": b"<plist/>",
    "V10/INBOX.mbox/A/Data/Messages/1.emlx": emlx(mail("inbox")),
    "V10/INBOX.mbox/A/Data/Messages/2.emlx": emlx(mail("gone"), flags=3),
    "V10/INBOX.mbox/A/Data/Attachments/1/2/notes.txt": b"attached",
    "V10/Work.mbox/A/Data/Messages/3.partial.emlx": emlx(mail("filed")),
    "V10/Junk.mbox/A/Data/Messages/4.emlx": emlx(mail("spam")),
    "V10/Sent Messages.mbox/mbox": mbox(mail("sent")),
}


@pytest.mark.parametrize(
    ("files", "path", "spam"),
    [
        ({"all.mbox": TAKEOUT}, "all.mbox", {"spam", "binned"}),
        ({"all.mbox.gz": gzip.compress(TAKEOUT)}, "all.mbox.gz", {"spam", "binned"}),
        (THUNDERBIRD, "profile", {"spam"}),
        (APPLE, "V10", {"spam"}),
    ],
    ids=["Takeout", "gzip", "Thunderbird", "Apple"],
)
@pytest.mark.parametrize("option", ["--ham", "--spam"])
def test_a_whole_account_teaches_only_what_was_asked_for(files, path, spam, option):
    write(files)
    outcome = cli("train", option, path)
    assert learned() == (spam if option == "--spam" else {"inbox", "filed"})
    assert len(outcome.err.splitlines()) == 1
    assert list(Path("scratch").iterdir()) == []


def test_what_was_skipped_is_counted_by_reason():
    write({"all.mbox": TAKEOUT})
    assert cli("train", "--ham", "all.mbox").err == (
        "imapspam: skipped 6: 2 filed as spam, 1 in the trash, 3 sent or drafted\n"
    )


def test_an_export_with_nothing_to_take_is_an_error():
    write({"inbox.mbox": mbox(mail("inbox", X_Gmail_Labels="Inbox"))})
    outcome = cli("train", "--spam", "inbox.mbox")
    assert outcome.status == 2 and "1 not filed as spam" in outcome.err


def test_a_folder_that_the_user_names_is_taken_whatever_it_is_called():
    write(THUNDERBIRD | {"samples/spam/a.eml": mail("one"), "samples/phishing/b": mail("two")})
    cli("train", "--spam", "profile/Mail/Trash.sbd", "--spam", "samples")
    assert learned() == {"trash", "one", "two"}


def test_classify_scores_all_that_exists_under_its_number_in_the_file():
    write({"box": mbox(mail("moved", X_Mozilla_Status="0008")) + TAKEOUT})
    paths = [result["path"] for result in cli("classify", "--json", "box").json()]
    assert paths == [f"box#{number}" for number in range(2, 10)]


@pytest.mark.parametrize("separator", [b"From 17@xxx", b"From MAILER-DAEMON ", b"From "])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_an_mbox_whose_separators_have_no_date(separator, line_end):
    letter = b"From Lisbon\r\nPS: a line of the body\r\nand another\r\n"
    folded = b"Received: by a\r\n\twith b\r\n"
    messages = (mail("one") + letter, folded + mail("two"), mail("three"))
    box = b"".join(separator + b"\r\n" + message + b"\r\n" for message in messages)
    write({"box": box.replace(b"\r\n", line_end)})
    assert "read 3 messages" in cli("train", "--ham", "box").out
    assert {"one", "two", "three"} <= learned()


def test_a_maildir_with_visible_subfolders():
    for folder, word in (("md", "inbox"), ("md/Work", "filed"), ("md/Junk", "a"), ("md/.X", "b")):
        mailbox.Maildir(folder).add(mail(word))
    write({"md/cur/1:2,ST": mail("gone"), "md/tmp/2": mail("half"), "md/dovecot-uidlist": b"3"})
    write({"md/Work/cur/3:2,S": gzip.compress(mail("packed"))})
    cli("train", "--ham", "md")
    assert learned() == {"inbox", "filed", "packed"}


@pytest.mark.parametrize("wrap", [emlx, gzip.compress])
def test_a_wrapped_message_reads_as_the_bare_one(wrap):
    write({"wrapped": wrap(mail("inbox"))})
    bare = cli("tokens", "-", stdin=mail("inbox")).out
    assert cli("tokens", "wrapped").out == cli("tokens", "-", stdin=wrap(mail("inbox"))).out == bare


def tarred(content):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        entry = tarfile.TarInfo("all.mbox")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (gzip.compress(TAKEOUT)[:-30], "damaged gzip file"),
        (gzip.compress(TAKEOUT) + gzip.compress(bytes(1 << 20)) * 2000, "far more than mail"),
        (tarred(TAKEOUT), "is an archive; unpack it"),
    ],
    ids=["cut short", "bomb", "tar"],
)
def test_an_archive_that_cannot_be_read_is_refused(content, complaint):
    write({"export.gz": content})
    outcome = cli("train", "--ham", "export.gz")
    assert outcome.status == 2 and complaint in outcome.err
    assert list(Path("scratch").iterdir()) == []
