"""Generated histories of arrivals, drags right and wrong, housekeeping, machines and failures."""

import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from imapspam.scoring.document import make_document
from imapspam.text.envelope import read_envelope
from imapspam.text.tokens import tokenize
from tests.support.box import BASE, LONG, Box
from tests.support.mail import good, make, many, spam
from tests.support.relay import Cut
from tests.support.user import SEEN, STYLES

HISTORIES, STEPS = (150, 30) if LONG else (6, 20)
picks = st.integers(0, 30)
styles = st.sampled_from(STYLES)


class History(RuleBasedStateMachine):
    """The oracle knows only what the user did, and which of it a finished pass has seen."""

    def __init__(self, dovecot, template):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.box = Box.on(dovecot, self.folder, template.relay.profile, like=template)
        self.box.configure({"block": ["spam.example"]})  # makes our verdicts predictable
        self.user = self.box.user
        self.mail = {m.key: m for m in (*many(spam, BASE[0]), *many(good, BASE[1]))}
        self.labels = {key: "spam" if key.startswith("spam") else "ham" for key in self.mail}
        self.place = {
            key: "junk" if label == "spam" else "inbox" for key, label in self.labels.items()
        }
        self.in_play = ["spam-1000", "spam-1001", "good-1000", "good-1001"]
        self.was_junk = {key for key in self.mail if key.startswith("spam")}
        self.to_be_junked = set()
        self.unseen = set()  # changed since the last finished pass
        self.documents = {}
        self.filed = 0  # from Junk to the archive, since the last finished pass
        self.junk_is_new = False  # was rebuilt since the last finished pass
        self.awaits_survey = False  # only the hourly look at every folder shows what was done
        self.other = self.backup = None
        self.knows_lessons = True

    def teardown(self):
        self.box.__exit__()
        shutil.rmtree(self.folder)

    def pick(self, index, *places):
        """A message that we have seen where it is: two changes between passes may cancel out."""
        keys = [k for k in self.in_play if self.place[k] in places and k not in self.unseen]
        return keys[index % len(keys)] if keys else None

    @rule(
        kind=st.sampled_from(["spam", "spam", "good"]),
        message_id=st.sampled_from(["own", "own", "<1000@good.example>", "<same@x.example>", None]),
        read=st.booleans(),
    )
    def arrive(self, kind, message_id, read):
        details = {} if message_id == "own" else {"Message_ID": message_id}
        message = make(kind, len(self.mail), **details)
        if kind == "good":  # read at once, as dragged good mail may come to outweigh the rest
            read = True
        self.user.deliver(message, flags=[SEEN] * read)
        self._track(message, "inbox")
        if not read:
            self.to_be_junked.add(message.key)

    @rule()
    def provider_junks(self):
        message = spam(len(self.mail))
        self.user.deliver(message, to="junk")
        self._track(message, "junk")
        self._now_junk(message.key)

    @rule(index=picks, style=styles)
    def drag_into_junk(self, index, style):
        if key := self.pick(index, "inbox", "archive"):
            self._drag(key, "junk", style)
            self._now_junk(key)

    @rule(index=picks, style=styles, to=st.sampled_from(["inbox", "archive"]))
    def rescue(self, index, style, to):
        self.filed += to == "archive"
        is_housekeeping = self.filed > (1 if self.junk_is_new else 2)
        if not is_housekeeping and (key := self.pick(index, "junk", "trash")):
            self.awaits_survey |= (self.place[key], to) == ("trash", "archive")
            self._drag(key, to, style)
            if key in self.was_junk:
                self.was_junk.remove(key)
                self.labels[key] = "ham"

    @rule(index=picks, style=styles)
    def file_away(self, index, style):
        if key := self.pick(index, "inbox"):
            self._drag(key, "archive", style)

    @rule(index=picks, style=styles, for_good=st.booleans())
    def delete(self, index, style, for_good):
        if key := self.pick(index, "inbox", "junk", "archive"):
            if for_good:
                self.user.destroy(self.mail[key], self.place[key])
                self.place[key] = None
            else:
                self._drag(key, "trash", style)

    @precondition(lambda self: not self.unseen)
    @rule(into=st.sampled_from(["trash", None]))
    def empty_junk(self, into):
        self.user.empty("junk", into)
        for key in [key for key, place in self.place.items() if place == "junk"]:
            self.place[key] = into
            self.unseen.add(key)

    @precondition(lambda self: not self.unseen)
    @rule(style=styles)
    def drag_good_mail_by_mistake_and_back(self, style):
        keys = [f"good-{number}" for number in range(1010, 1022)]
        self.finished_pass()
        before = self.box.export()
        for key in keys:
            self._drag(key, "junk", style)
            self._now_junk(key)
        self.finished_pass()
        for key in keys:
            self._drag(key, "inbox", style)
            self.was_junk.remove(key)
            self.labels[key] = "ham"
        self.finished_pass()
        assert self.box.export() == before

    @precondition(lambda self: not self.unseen and "Old" not in self.user.folders)
    @rule()
    def file_all_of_junk_away(self):
        if self.box.relay.profile.all_mail:  # All Mail would show it, one message at a time
            return
        self.user.create("Old")
        self.empty_junk("Old")

    @precondition(lambda self: not self.unseen)
    @rule()
    def second_machine_filters(self):
        """It starts late, so its lessons are its own. It must keep the promises all the same."""
        if not self.other:
            self.other = self.box.second_machine()
        self.other.once()

    @precondition(lambda self: self.other and not self.unseen)
    @rule(style=st.sampled_from(["move", "copy"]))
    def rescue_what_the_second_machine_junked(self, style):
        message = spam(len(self.mail))
        self.other.once()
        self.user.deliver(message)
        self.other.once()
        self._track(message, "junk")
        self._drag(message.key, "inbox", style)
        self.knows_lessons = False  # the first machine may never learn of it
        self.finished_pass()

    @precondition(lambda self: not self.unseen)
    @rule(damaged=st.booleans())
    def back_up_or_restore(self, damaged):
        if not self.backup:
            self.backup = self.folder / "backup"
            assert self.box.cli("backup", self.backup).status == 0
            return
        if damaged:
            self.box.database.write_bytes(b"garbage" * 999)
        assert self.box.cli("restore", self.backup).status == 0
        self.knows_lessons = False  # what came and went meanwhile is beyond recall
        self.finished_pass()

    @rule(folder=st.sampled_from(["inbox", "junk", "archive", "trash"]))
    def rebuild(self, folder):
        if folder == "junk" and self.filed > 1:  # it would look like a renamed Junk
            return
        self.junk_is_new |= folder == "junk"
        self.box.rebuild(folder)

    @rule(position=st.integers(3, 40), moment=st.sampled_from(["before", "after"]))
    def failing_pass(self, position, moment):
        def cut():
            raise Cut

        self._pass_with(cut, position, moment)

    @rule(position=st.integers(4, 30), index=picks, style=styles, action=st.integers(0, 3))
    def user_acts_during_a_pass(self, position, index, style, action):
        actions = (
            lambda: self.drag_into_junk(index, style),
            lambda: self.rescue(index, style, "inbox"),
            lambda: self.rescue(index, style, "archive"),
            lambda: self.arrive("spam", "own", read=False),
        )
        self._pass_with(actions[action], position, "before")

    @rule()
    def finished_pass(self):
        if self.awaits_survey:
            self.box.sql("DELETE FROM notes WHERE key = 'last_survey'")
        self.box.once()
        places = self.user.places()
        for key in self.to_be_junked:
            self.place[key] = "junk"
            self.was_junk.add(key)
        self.to_be_junked, self.unseen, self.filed = set(), set(), 0
        self.junk_is_new = self.awaits_survey = False
        assert {k: places[k] for k in self.place} == {
            k: [p] * bool(p) for k, p in self.place.items()
        }
        expected = {
            read_envelope(self.mail[key].raw).identity: label for key, label in self.labels.items()
        }
        if self.knows_lessons:
            assert dict(self.box.sql("SELECT identity, label FROM lessons")) == expected

    @invariant()
    def no_mail_is_lost_and_only_new_spam_is_moved(self):
        places = self.user.places()
        for key, place in self.place.items():
            if key in self.to_be_junked:
                assert places[key] and set(places[key]) <= {"inbox", "junk"}
            else:
                assert places[key] == [place] * bool(place), key

    @invariant()
    def the_counts_equal_a_recount(self):
        for key in self.mail.keys() - {key for key, _ in self.documents.values()}:
            raw = self.mail[key].raw
            self.documents[read_envelope(raw).identity] = (
                key,
                make_document(tokenize(raw)).keys.tolist(),
            )
        counts = {"spam": Counter(), "ham": Counter()}
        for identity, label in self.box.sql("SELECT identity, label FROM lessons"):
            counts[label].update(self.documents[identity][1])
        keys = sorted(counts["spam"].keys() | counts["ham"].keys())
        recount = [f"token\t{key:08x}\t{counts['spam'][key]}\t{counts['ham'][key]}" for key in keys]
        assert [
            line for line in self.box.export().splitlines() if line.startswith("token")
        ] == recount

    def _track(self, message, place):
        self.mail[message.key], self.place[message.key] = message, place
        self.in_play.append(message.key)
        self.unseen.add(message.key)

    def _drag(self, key, target, style):
        # Without keywords, a rescue is known to another machine or a backup only by being read.
        if self.place[key] == "junk" and not self.box.relay.profile.keywords:
            self.user.flag(self.mail[key], SEEN, folder="junk")
        self.user.drag(self.mail[key], self.place[key], target, style)
        self.place[key] = target
        self.unseen.add(key)

    def _now_junk(self, key):
        self.was_junk.add(key)
        self.labels[key] = "spam"

    def _pass_with(self, event, position, moment):
        relay, failures = self.box.relay, []
        relay.commands.clear()

        def hook(command):
            if len(relay.commands) == position:
                setattr(relay, moment, lambda command: None)
                try:
                    event()
                except AssertionError as error:  # it would be lost in the relay's thread
                    failures.append(error)

        setattr(relay, moment, hook)
        assert "unexpected" not in self.box.cli("run", "--once").err
        setattr(relay, moment, lambda command: None)
        assert not failures


@pytest.mark.parametrize("profile", ["dovecot", "netease", "gmail", "bare"])
def test_the_promises_hold_in_generated_histories(new_box, dovecot, profile):
    template = new_box(profile).train()

    class Checked(History):
        def __init__(self):
            super().__init__(dovecot, template)

        def teardown(self):
            try:
                self.finished_pass()
            finally:
                super().teardown()

    run_state_machine_as_test(
        Checked, settings=settings(max_examples=HISTORIES, stateful_step_count=STEPS)
    )
