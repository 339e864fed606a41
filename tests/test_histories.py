"""Generated histories of arrivals, drags right and wrong, housekeeping, machines and failures."""

import shutil
import sys
import tempfile
import time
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

from tests.support.box import BASE, LONG, Box
from tests.support.mail import good, make, many, spam
from tests.support.oracle import (
    CONTACTS,
    INBOXES,
    JUNKS,
    UNSURE,
    VOUCHED,
    Machine,
    Oracle,
    base_of_good_mail,
)
from tests.support.relay import Cut
from tests.support.user import SEEN, STYLES, User

HISTORIES, STEPS = (150, 30) if LONG else (6, 20)
HOUR = 3600

# To make verdicts predictable, spam is blocked, and all that scores as spam is merely unsure.
FILTER = {"block": ["spam.example"], "threshold": 9}
ACCOUNT = {"watch_folders": ["Shops"], "unsure_folder": UNSURE}

picks, styles = st.integers(0, 30), st.sampled_from(STYLES)
inboxes, junks = st.sampled_from(INBOXES), st.sampled_from(JUNKS)
# In a pass: the number of a command, or the first of a kind that changes the mailbox.
positions = st.integers(4, 60) | st.sampled_from(
    [("UID STORE",), ("UID MOVE", "UID COPY"), ("UID MOVE", "UID EXPUNGE")]
)
when_all_is_seen = precondition(lambda self: not self.unseen)


class Clock:
    """Starts in the past, because Dovecot takes no dates from the future."""

    def __init__(self, monkeypatch):
        self.reset()
        real = time.time
        monkeypatch.setattr(time, "time", lambda: real() + self.offset)
        monkeypatch.setattr(User, "clock", staticmethod(time.time))

    def reset(self):
        self.offset = -100 * HOUR


class History(Oracle, RuleBasedStateMachine):
    def __init__(self, dovecot, template, clock):
        RuleBasedStateMachine.__init__(self)
        clock.reset()
        self.clock, self.folder = clock, Path(tempfile.mkdtemp())
        Oracle.__init__(self, Box.on(dovecot, self.folder, template.relay.profile, like=template))
        self.backup = self.met_at_backup = None

    def teardown(self):
        self.box.__exit__()
        shutil.rmtree(self.folder)

    # Mail arrives.

    @rule(
        kind=st.sampled_from(["spam", "spam", "good"]),
        to=inboxes,
        message_id=st.sampled_from(["own", "own", "<1000@good.example>", "<same@x.example>", None]),
        read=st.booleans(),
    )
    def arrive(self, kind, to, message_id, read):
        details = {} if message_id == "own" else {"Message_ID": message_id}
        # Good mail is read at once, as dragged good mail may come to outweigh the rest.
        self.deliver(make(kind, len(self.stories), **details), kind, to, read or kind == "good")

    @rule(to=inboxes)
    def doubtful_mail_arrives(self, to):
        """It has a writer of its own and is a reply, so no drag of other mail ends it."""
        number = len(self.stories)
        message = spam(number, From=f"new{number}@far.example", In_Reply_To="<1@far.example>")
        self.deliver(message, "doubtful", to)

    @rule(to=junks)
    def provider_junks_spam(self, to):
        self.deliver(spam(len(self.stories)), "spam", to).teach("spam")

    @rule(kind=st.sampled_from(list(CONTACTS)), to=junks)
    def provider_junks_a_contact(self, kind, to):
        # Reply-To makes each a writer of its own, so that repeated drags end none of the others.
        number = len(self.stories)
        details = {"From": CONTACTS[kind], "Reply_To": f"{number}@near.example", **VOUCHED}
        self.deliver(good(number, **details), kind, to)

    # The user moves it.

    @rule(index=picks, style=styles, to=st.sampled_from([*JUNKS, *JUNKS, UNSURE]))
    def drag_into_junk(self, index, style, to):
        if story := self.pick(index, *{*INBOXES, "archive", *JUNKS, UNSURE} - {to}):
            self.drag(story, to, style)

    @rule(index=picks, style=styles, to=st.sampled_from([*JUNKS, *INBOXES]))
    def drag_out_of_the_unsure(self, index, style, to):
        if story := self.pick(index, UNSURE):
            self.drag(story, to, style)

    @rule(index=picks, style=styles, to=st.sampled_from([*INBOXES, "archive"]))
    def rescue(self, index, style, to):
        if story := self.pick(index, *JUNKS, UNSURE, "trash"):
            self.drag(story, to, style)

    @rule(index=picks, style=styles, to=st.sampled_from([*INBOXES, "archive"]))
    def file_away(self, index, style, to):
        if story := self.pick(index, *{*INBOXES, "archive"} - {to}):
            self.drag(story, to, style)

    @rule(index=picks, style=styles, for_good=st.booleans())
    def delete(self, index, style, for_good):
        if story := self.pick(index, *INBOXES, *JUNKS, UNSURE, "archive"):
            if for_good:
                self.user.destroy(story.mail, story.place)
                story.place = None
            else:
                self.drag(story, "trash", style)

    @when_all_is_seen
    @rule(into=st.sampled_from(["trash", None]))
    def empty_junk(self, into):
        self.user.empty("junk", into)
        for story in self.stories.values():
            story.left_a_copy = False
            if story.place == "junk":
                story.place, story.is_handled = into, True
                self.filed_in_bulk += into == "Old"
                self.unseen.add(story)

    @precondition(lambda self: not self.unseen and "Old" not in self.user.folders)
    @rule()
    def file_all_of_junk_away(self):
        self.user.create("Old")
        self.empty_junk("Old")

    @when_all_is_seen
    @rule(count=st.integers(3, 7), style=styles)
    def archive_several_from_junk(self, count, style):
        for story in [s for s in self.stories.values() if s.place == "junk"][-count:]:
            self.drag(story, "archive", style)
        self.finished_pass(is_one_batch=True)

    @when_all_is_seen
    @rule(style=styles)
    def drag_good_mail_by_mistake_and_back(self, style):
        stories = [self.stories[f"good-{number}"] for number in range(1010, 1022)]
        self.finished_pass()
        before, was_sound = self.box.export(), self.is_model_sound
        for target in ("junk", "inbox"):
            for story in stories:
                self.drag(story, target, style)
            self.finished_pass()
        assert self.box.export() == before
        self.is_model_sound = was_sound

    @when_all_is_seen
    @rule(home=inboxes, style=styles)
    def end_a_writer_and_relent(self, home, style):
        """Their other mail follows the drag to Junk, and the rescue back to where it was."""
        writer = f"pest{len(self.stories)}@far.example"
        dragged = self.deliver(good(len(self.stories), From=writer), "good", "inbox", read=True)
        self.in_play.remove(dragged)
        self.finished_pass()
        self.drag(dragged, "junk", style)
        other = self.deliver(good(len(self.stories), From=writer), "good", home)
        self.bidden = {other: "junk"}
        self.finished_pass()
        self.drag(dragged, "inbox", style)
        self.bidden = {other: home}
        self.finished_pass()
        self.user.flag(other.mail, SEEN, folder=home)
        other.was_read = True

    @when_all_is_seen
    @rule(index=picks)
    def undo(self, index):
        ours = [s for s in self.in_play if self.first.moves[s, "out"] and not s.is_handled]
        if ours := [story for story in ours if story.place == "junk" and story.labels]:
            story = ours[index % len(ours)]
            assert self.box.cli("undo", story.identity[:12]).status == 0
            story.place, story.junked_in, story.is_handled = story.home, None, True

    # Others move it.

    @rule()
    def second_machine_filters(self):
        if self.second:
            self._pass(self.second)
            return
        self.second = Machine(self.box.second_machine(), blocks=["disputed"])
        self.second.box.settings = {**self.box.settings, "filter": dict(FILTER)}
        self.second.box.configure({"block": [*FILTER["block"], CONTACTS["disputed"]]})
        self.meet(self.second)

    @when_all_is_seen
    @rule(style=styles, to=inboxes)
    def rescue_what_only_the_second_machine_saw(self, style, to):
        self.second_machine_filters()
        story = self.deliver(spam(len(self.stories)), "spam", "inbox")
        self.second_machine_filters()
        assert story.place == "junk"
        self.drag(story, to, style)
        self.finished_pass()
        if story.place == "junk":  # that rescue left no trace, but the second is final
            self.drag(story, to, style)
            self.machines_take_turns()

    @when_all_is_seen
    @rule(kind=st.sampled_from(list(CONTACTS)), at_once=st.booleans())
    def provider_insists(self, kind, at_once):
        """It junks a message whenever it finds it in the inbox, perhaps before our pass ends."""
        self.provider_junks_a_contact(kind, "junk")
        story = self.in_play[-1]

        def insist(command):
            if command.startswith("UID MOVE") and self.user.uids(story.mail, "inbox"):
                self.note_move(machine, story, "inbox")
                self.drag(story, "junk", "move")

        for machine in list(filter(None, [self.first, self.second])) * 2:
            self.box.relay.after = insist if at_once else lambda command: None
            self._pass(machine)
            if story.place == "inbox":
                self.drag(story, "junk", "move")
        self.box.relay.after = lambda command: None
        self.machines_take_turns()
        assert story.place == "junk"

    @precondition(lambda self: self.second)
    @rule()
    def machines_take_turns(self):
        for machine in filter(None, [self.first, self.second, self.first]):
            self._pass(machine)

    # Things go wrong.

    @when_all_is_seen
    @rule(damaged=st.booleans())
    def back_up_or_restore(self, damaged):
        if not self.backup:
            self.backup, self.met_at_backup = self.folder / "backup", set(self.first.has_met)
            assert self.box.cli("backup", self.backup).status == 0
            return
        if damaged:
            self.box.database.write_bytes(b"garbage" * 999)
        assert self.box.cli("restore", self.backup).status == 0
        self.first.has_met, self.is_model_sound = set(self.met_at_backup), False
        self.first.moves.clear()
        for story in self.stories.values():  # what came and went meanwhile is beyond recall
            if not (story.is_fresh and story in self.met_at_backup and story.place):
                story.labels = set()
        self.finished_pass()

    @rule(folder=st.sampled_from([*INBOXES, *JUNKS, UNSURE, "archive", "trash"]))
    def rebuild(self, folder):
        if folder == "archive" and self.box.relay.profile.all_mail:
            return  # Gmail has no such folder: ours only holds what All Mail alone shows
        self.junk_size *= folder != "junk"
        self.box.rebuild(folder)

    @rule(position=positions, moment=st.sampled_from(["before", "after"]))
    def failing_pass(self, position, moment):
        def cut():
            raise Cut

        self._pass_with(cut, position, moment)

    @rule(position=positions, index=picks, style=styles, action=st.integers(0, 3))
    def user_acts_during_a_pass(self, position, index, style, action):
        actions = (
            lambda: self.drag_into_junk(index, style, "junk"),
            lambda: self.rescue(index, style, "inbox"),
            lambda: self.rescue(index, style, "archive"),
            lambda: self.arrive("spam", "inbox", "own", read=False),
        )
        self._pass_with(actions[action], position, "before")

    # Time passes.

    @rule()
    def an_hour_passes(self):
        self.clock.offset += HOUR

    @rule()
    def finished_pass(self, is_one_batch=False):
        if self.awaits_hourly_look:
            self.an_hour_passes()
        self.box.once()
        self.check_places(self.first, is_finished=True)
        self.check_lessons(is_one_batch)
        self.check_counts()
        self.unseen, self.archived, self.bidden = set(), {}, {}
        self.junk_size = sum(story.place == "junk" for story in self.stories.values())
        self.filed_in_bulk, self.awaits_hourly_look = 0, False

    @invariant()
    def no_fight_moves_a_message_back_and_forth(self):
        for machine in filter(None, [self.first, self.second]):
            assert [(s.mail.key, way) for (s, way), n in machine.moves.items() if n > 1] == []

    def _pass(self, machine):
        if machine is self.first:
            self.finished_pass()
        else:
            machine.box.once()
            self.check_places(machine, is_finished=True)

    def _pass_with(self, event, position, moment):
        relay, failures = self.box.relay, []
        relay.commands.clear()
        self.junk_size = 0
        self.unseen.update(story for story in self.in_play if self.place_after_doubt(story))

        def hook(command):
            is_number = isinstance(position, int)
            if len(relay.commands) == position if is_number else command.startswith(position):
                setattr(relay, moment, lambda command: None)
                try:
                    event()
                except AssertionError as error:  # it would be lost in the relay's thread
                    failures.append(error)

        setattr(relay, moment, hook)
        assert "unexpected" not in self.box.cli("run", "--once").err
        setattr(relay, moment, lambda command: None)
        assert not failures
        self.check_places(self.first, is_finished=False)
        self.check_counts()


@pytest.mark.parametrize("profile", ["dovecot", "netease", "gmail", "bare"])
def test_the_promises_hold_in_generated_histories(new_box, dovecot, monkeypatch, profile):
    clock, template = Clock(monkeypatch), new_box(profile)
    for name in ("Shops", "Spam", UNSURE):
        template.user.create(name)
    template.user.deliver(*many(spam, BASE[0]), to="junk")
    template.user.deliver(*base_of_good_mail(), flags=[SEEN])
    template.user.deliver(good(0, To=", ".join(CONTACTS.values()), X_Key="sent"), to="sent")
    template.configure(FILTER, **ACCOUNT)
    template.once()

    class Checked(History):
        def __init__(self):
            super().__init__(dovecot, template, clock)

        def teardown(self):
            try:
                if not sys.exception():
                    self.finished_pass()
                    self.no_fight_moves_a_message_back_and_forth()
            finally:
                super().teardown()

    run_state_machine_as_test(
        Checked, settings=settings(max_examples=HISTORIES, stateful_step_count=STEPS)
    )
