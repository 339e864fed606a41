"""Folders in any language, with odd names, and by the hundred."""

import random
import unicodedata

import pytest
from imapclient.imap_utf7 import encode

from imapspam.config import Account
from imapspam.imap import connection, dialogue
from imapspam.imap.descriptions import Listed, parse_listing, parse_namespaces
from imapspam.imap.folders import assign_roles
from imapspam.imap.wire import Response
from tests.support.direct import mailbox_of
from tests.support.mail import spam
from tests.support.profiles import Profile
from tests.support.relay import Cut


def roles_of(*names, namespaces=b""):
    listing = [Listed(encode(name).decode(), "/", frozenset()) for name in names]
    prefixes = parse_namespaces([Response(b"* NAMESPACE " + namespaces)])
    roles = assign_roles(listing, Account("me"), prefixes)
    return [roles[folder.name] for folder in listing]


@pytest.mark.parametrize("spell", [str, str.upper, lambda name: unicodedata.normalize("NFD", name)])
@pytest.mark.parametrize(
    "names",
    [
        ("Courrier indésirable", "Éléments supprimés", "Éléments envoyés", "Brouillons"),
        ("Ongewenste e-mail", "Prullenbak", "Verzonden items", "Concepten"),
        ("Junk-E-Mail", "Gelöschte Elemente", "Gesendete Elemente", "Entwürfe"),
        ("Нежелательная почта", "Удалённые", "Отправленные", "Черновики"),
        ("İstenmeyen", "Çöp kutusu", "Gönderilmiş Öğeler", "Taslaklar"),
        ("정크 메일", "지운 편지함", "보낸 편지함", "임시 보관함"),
        ("INBOX/迷惑メール", "INBOX/ｺﾞﾐ箱", "INBOX/送信済み", "INBOX/下書き"),
    ],
)
def test_special_folders_are_known_in_any_language_and_spelling(names, spell):
    assert roles_of(*map(spell, names)) == ["junk", "trash", "sent", "drafts"]


def test_a_hint_of_spam_or_trash_keeps_a_folder_from_counting_as_good_mail():
    names = ["Spam 2026", "Old junk", "Junk-old", "to delete", "OldSpam", "Archive/Corbeille 2020"]
    names += ["旧垃圾", "Kosz_stary", "Old junk/Shops", "Outbox", "на удаление"]
    assert set(roles_of("Archive", *names)[1:]) == {"ignored"}
    assert set(roles_of("Receipts", "Robin", "Koszty", "Work/Notes", "工作")) == {"other"}
    assert roles_of("Trash", "Prullenbak", "Work/Deleted Items") == ["trash"] * 3


@pytest.mark.parametrize(
    ("namespaces", "own", "foreign"),
    [
        (b'(("" "/")) (("~" "/")) (("#news/" "/")("Team/" "/"))', "Teamwork", "Team/Sales"),
        (b'(("" "/")) NIL (("Team/" "/" "X-PARAM" ("a" "b")))', "Work", "Team"),
        (b'(("INBOX/" "/")) (("user/" "/")) (("" "/"))', "INBOX/Work", "Junk"),
    ],
)
def test_other_peoples_folders_are_ignored(namespaces, own, foreign):
    assert roles_of(own, foreign, namespaces=namespaces) == ["other", "ignored"]


def test_odd_lines_of_a_listing_cost_no_other_folder():
    names = [b"a[1", b"2026", b"NIL", b'"a \\"b\\" \\\\"', b"Two words", b"a\tb", b"\xff", b'""']
    responses = [Response(b'* LIST () "/" ' + name) for name in names]
    responses += [Response(b"* LIST ("), Response(b"* LIST () NIL \0", ["été".encode()])]
    found = [folder.name for folder in parse_listing(responses)]
    assert found == ["a[1", "2026", "NIL", 'a "b" \\', "Two words", "été"]


@pytest.mark.parametrize("name", ["Éléments supprimés", "Удаленные", "Spam 2026"])
def test_junk_emptied_into_a_folder_with_such_a_name_teaches_nothing(new_box, name):
    box = new_box(Profile(role_flags="LIST")).train()
    box.user.create(name)
    box.user.empty("junk", into=name)
    box.run()
    assert box.learned() == (0, 0)


PIECES = [
    *(bytes([byte]) for byte in b'[](){}"\\%*&/.~ \t\0\x1b\x7f\xff'),
    *b"NIL 007 {3} &2D0- &AAo- &Jjo &- INBOX Junk \xc3\xa9 \xed\xa0\x80 (MESSAGES 1)".split(),
    b"9" * 30,
]


def mutated(chance, text):
    for _ in range(chance.randint(1, 4)):
        place = chance.randint(0, len(text))
        text = text[:place] + chance.choice(PIECES) + text[place + chance.randint(0, 3) :]
    return text


def listed(chance, name):
    literal = b"{%d}\r\n%b" % (len(name), name)
    bare = name + b"x" * name.endswith(b"}")  # or it would announce a literal that never comes
    return b'* LIST () "/" %b\r\n' % chance.choice([bare, b'"%b"' % name, literal])


@pytest.mark.parametrize("profile", ["dovecot", "icloud"])
def test_no_folder_name_or_description_fails_a_pass(new_box, profile):
    box, chance = new_box(profile).train(), random.Random(profile)
    for name in ("a[1", "2026", "NIL", 'say "hi"', "back\\slash", "x{3}", "R&D (old)", "100%"):
        box.user.client.create_folder(name)
        box.user.client.append(name, spam(0).raw)

    def garble(response):
        if response.startswith(b"* LIST") and b"Archive" in response:
            return response + b"".join(listed(chance, mutated(chance, b"Work")) for _ in range(25))
        command = box.relay.commands[-1] if box.relay.commands else ""
        is_other = command.startswith("EXAMINE") and not command.endswith(('"INBOX"', '"Junk"'))
        describes = response.startswith(b"* " if is_other else b"* STATUS")
        if describes and b"{" not in response and chance.random() < 0.3:
            return b"* " + mutated(chance, response[2:-2]).rstrip(b"}") + b"\r\n"
        return response

    box.relay.rewrite = garble
    for number in range(1, 9):
        box.user.deliver(spam(number))
        box.once()
        assert box.user.where(spam(number)) == ["junk"]


def with_folders(box, count):
    names = [f"Project {number}" for number in range(count)]
    for name in names:
        box.user.client.create_folder(name)
    box.user.client.append(names[3], spam(1).raw)
    return names


def sizes(views):
    return {name: view.size for name, view in views.items() if name.startswith("Project")}


@pytest.mark.parametrize("profile", ["dovecot", "icloud"])
def test_many_folders_are_listed_in_one_round_trip_and_counted_in_another(new_box, profile):
    box = new_box(profile)
    names = with_folders(box, 40)
    expected = {name: int(name == names[3]) for name in names}
    with mailbox_of(box) as mailbox:
        before = box.relay.round_trips
        assert mailbox.roles().keys() >= set(names)
        assert sizes(mailbox.peek_all(names)) == expected
        assert box.relay.round_trips - before == 2
        assert mailbox.peek_all(["Removed since", "Archive"]).keys() == {"Archive"}


@pytest.mark.parametrize("mistreatment", [None, "cut", "drop", "BAD"])
def test_a_server_that_dislikes_pipelining_is_asked_one_at_a_time(
    new_box, monkeypatch, mistreatment
):
    monkeypatch.setattr(connection, "PROBE_SECONDS", 1)
    monkeypatch.setattr(dialogue, "PIPELINE_BYTES", 200)
    box = new_box("icloud")
    names = with_folders(box, 12)
    box.relay.pipelined = mistreatment
    with mailbox_of(box) as mailbox:
        assert sum(sizes(mailbox.peek_all(names)).values()) == 1
        assert list(mailbox.peek_all(names)) == names
        assert mailbox.roles()["Junk"] == "junk"
    assert box.relay.count("LOGIN") <= 2


def test_a_folder_is_created_and_subscribed_to_under_its_own_name(new_box):
    box = new_box()
    with mailbox_of(box) as mailbox:
        mailbox.create("可疑 & odd")
    assert "可疑 & odd" in [name for *_, name in box.user.client.list_sub_folders()]


def test_a_folder_that_makes_the_server_hang_up_stops_nothing(new_box):
    def cut(command):
        if "Archive" in command:
            raise Cut

    box = new_box("icloud").train()
    box.relay.before = cut
    box.user.deliver(spam(1))
    box.once()
    assert box.user.where(spam(1)) == ["junk"]
