"""What must come of a generated history.

The oracle knows what the user and the provider did, which of it each machine has had a pass over,
and what the docs say. Of the filter it reads only results: where the mail is, and the lessons.
"""

from collections import Counter
from functools import cache

from imapspam.scoring.document import make_document
from imapspam.text.envelope import read_envelope
from imapspam.text.tokens import tokenize
from tests.support.box import BASE
from tests.support.mail import good, many, spam
from tests.support.user import DELETED, SEEN

# "Shops" is watched, and "Spam" is a second Junk folder.
INBOXES, JUNKS, UNSURE = ("inbox", "Shops"), ("junk", "Spam"), "Unsure"
# The user writes to both, but the second machine blocks one.
CONTACTS = {"wanted": "friend@far.example", "disputed": "cousin@far.example"}
VOUCHED = {"Authentication_Results": "mx.example.com; dmarc=pass"}


class Story:
    """What the oracle knows of one message."""

    def __init__(self, mail, kind, place, label=None):
        self.mail, self.kind, self.place = mail, kind, place
        self.identity = read_envelope(mail.raw).identity
        self.labels = {label}  # its lesson is one of these; empty once the docs leave that open
        self.junked_in = place if place in JUNKS else None  # until it is rescued
        self.home = None  # the folder from which it last went to Junk or among the unsure
        self.left_the_unsure = False  # and that move gave it its lesson
        self.is_fresh = True  # nobody has moved it yet
        self.is_handled = False  # the user has moved it
        self.was_read = self.has_keyword = self.left_a_copy = False  # the traces of a move

    def teach(self, label):
        self.labels = self.labels and {label}

    def drag(self, target, style):
        """Applies what docs/learning.md says that the move means."""
        if target in JUNKS and self.junked_in in (None, UNSURE):
            self.teach("spam")
            self.home, self.left_the_unsure = self.place, self.junked_in == UNSURE
        elif target in (*INBOXES, "archive") and self.junked_in:
            self.teach("ham")
            self.left_the_unsure = self.junked_in == UNSURE
        elif target == UNSURE and self.left_the_unsure:
            self.teach(None)
        if target != "trash":
            self.junked_in = target if target in (*JUNKS, UNSURE) else None
        is_across = {self.place, target} & {*INBOXES} and {self.place, target} & {*JUNKS, UNSURE}
        self.left_a_copy = bool(is_across) and style != "move"
        self.has_keyword &= style != "append"
        self.place, self.is_fresh, self.is_handled = target, False, True


class Machine:
    def __init__(self, box, blocks=()):
        self.box, self.blocks = box, ("spam", *blocks)
        self.has_met = set()  # the messages that a pass of its found in an inbox or a Junk folder
        self.moves = Counter()  # by message and direction

    def place_for_new(self, story):
        """Where it puts a message that it takes for newly delivered, if it moves it."""
        if story.place in JUNKS:
            return "inbox" if story.kind in CONTACTS and story.kind not in self.blocks else None
        if story.place in INBOXES:
            return "junk" if story.kind in self.blocks else {"doubtful": UNSURE}.get(story.kind)
        return None


class Oracle:
    """Mail is delivered and dragged through it. The lessons are those of the first machine."""

    def __init__(self, box):
        self.box, self.user = box, box.user
        self.stories = {m.key: Story(m, "spam", "junk", "spam") for m in many(spam, BASE[0])}
        self.stories |= {m.key: Story(m, "good", "inbox", "ham") for m in base_of_good_mail()}
        self.in_play = [self.stories[f"{k}-{n}"] for k in ("spam", "good") for n in (1000, 1001)]
        self.first, self.second = Machine(self.box), None
        self.first.has_met = set(self.stories.values())
        self.unseen = set()  # changed since the first machine's last finished pass
        self.archived = {}  # from Junk since that pass, each with the labels that it had there
        self.filed_in_bulk = 0  # from Junk to a new folder, since that pass
        self.junk_size = BASE[0]  # at that pass, or 0 if the filter may not know it
        self.awaits_hourly_look = False  # only a look at every folder shows what was done
        self.is_model_sound = True  # no spam has been rescued, and no lessons have run short
        self.bidden = {}  # the moves that a rule expects of the next pass, besides the usual

    def deliver(self, mail, kind, to, read=False):
        self.user.deliver(mail, to=to, flags=[SEEN] * read)
        story = self.stories[mail.key] = Story(mail, kind, to)
        story.was_read = read
        self.in_play.append(story)
        self.unseen.add(story)
        return story

    def pick(self, index, *places):
        """A message that we have seen where it is: two changes between passes may cancel out."""
        stories = [s for s in self.in_play if s.place in places and s not in self.unseen]
        return stories[index % len(stories)] if stories else None

    def drag(self, story, target, style):
        self.user.drag(story.mail, story.place, target, style)
        if target == "archive" and story.junked_in:
            self.archived[story] = story.labels, story.junked_in
            self.awaits_hourly_look |= story.place == "trash"
        story.drag(target, style)
        self.unseen.add(story)
        good_lessons = sum(other.labels == {"ham"} for other in self.stories.values())
        is_rescued_spam = story.kind in ("spam", "doubtful") and not story.junked_in
        self.is_model_sound &= good_lessons >= 40 and not is_rescued_spam

    def check_places(self, machine, is_finished):
        """No mail is lost or doubled. A machine has made the moves that it must, and no other."""
        snapshot = self.user.snapshot()
        copies = {key: [] for key in self.stories}
        for folder, rows in snapshot.items():
            for _, key, flags in rows:
                copies.get(key, []).append((folder, flags))
        for story in self.stories.values():
            places = [folder for folder, flags in copies[story.mail.key] if DELETED not in flags]
            target, must = self._expected_move(machine, story)
            if target and places == [target]:
                self.note_move(machine, story, target)
            elif not is_finished or machine is self.second:
                # The first machine may be half way through a move.
                half_way = {story.place, self._expected_move(self.first, story)[0]}
                assert places == [story.place] * bool(story.place) or (
                    len(places) == 2 and set(places) == half_way
                ), story.mail.key
            else:
                expected = target if must else story.place
                assert places == [expected] * bool(expected), story.mail.key
        if is_finished:
            self.meet(machine)

    def _expected_move(self, machine, story):
        """Returns where a pass may move a message, if anywhere, and whether it must."""
        if machine is self.first and story in self.bidden:
            return self.bidden[story], True
        if target := self.place_after_doubt(story, machine):
            return target, False
        target = machine.place_for_new(story)
        if not target or story in machine.has_met or story.was_read:
            return None, False
        if story.is_fresh:
            return target, True
        # It has been moved, but this machine can tell that only by a trace.
        return None if story.has_keyword or story.left_a_copy else target, False

    def place_after_doubt(self, story, machine=None):
        """A model that has had wrong lessons may change its mind about doubtful mail."""
        is_sound = self.is_model_sound and machine in (None, self.first)
        if story.kind != "doubtful" or story.is_handled or is_sound:
            return None
        return story.home if story.place == UNSURE else UNSURE if story.place else None

    def note_move(self, machine, story, target):
        is_outward = target not in INBOXES
        machine.moves[story, "out" if is_outward else "back"] += 1
        story.home = story.place if is_outward else story.home
        story.place, story.junked_in = target, target if is_outward else None
        story.is_fresh = story.left_a_copy = False
        story.has_keyword = self.box.relay.profile.keywords
        if machine is self.second or story.is_handled:
            story.labels = set()  # the first machine may take that for anybody's move
        self.unseen.add(story)

    def meet(self, machine):
        machine.has_met.update(
            story for story in self.stories.values() if story.place in (*INBOXES, *JUNKS, UNSURE)
        )

    def check_lessons(self, is_one_batch):
        # More than five at once is housekeeping, and so are three or more that are half of Junk.
        count = len(self.archived) + self.filed_in_bulk
        is_rescue = count < 3 or (count <= 5 and 2 * count < self.junk_size)
        is_housekeeping = is_one_batch and sum(s.home != "archive" for s in self.archived) > 5
        for story, (labels, junked_in) in self.archived.items():
            if is_housekeeping and story.home != "archive":
                story.labels, story.junked_in = labels, junked_in
            elif not is_rescue:  # that depends on what each pass saw, so it is open from now on
                story.labels = story.labels | labels if labels != {"ham"} else set()
        lessons = dict(self.box.sql("SELECT identity, label FROM lessons"))
        for story in self.stories.values():
            if story.is_fresh and story.place in JUNKS and not self.is_model_sound:
                story.labels |= {None} if story in self.unseen else set()  # it may look good
            label = lessons.get(story.identity)
            assert not story.labels or label in story.labels, story.mail.key
            if len(story.labels) > 1:
                story.labels = set()

    def check_counts(self):
        """A message counts once, under its latest label."""
        mail = {story.identity: story.mail for story in self.stories.values()}
        counts = {"spam": Counter(), "ham": Counter()}
        for identity, label in self.box.sql("SELECT identity, label FROM lessons"):
            counts[label].update(tokens_of(mail[identity]))
        keys = sorted(counts["spam"].keys() | counts["ham"].keys())
        recount = [f"token\t{key:08x}\t{counts['spam'][key]}\t{counts['ham'][key]}" for key in keys]
        exported = self.box.export().splitlines()
        assert [line for line in exported if line.startswith("token")] == recount


@cache
def tokens_of(mail):
    return make_document(tokenize(mail.raw)).keys.tolist()


def base_of_good_mail():
    return [good(number, **VOUCHED) for number in range(1000, 1000 + BASE[1])]
