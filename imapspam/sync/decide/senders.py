"""The rules about senders: the config's lists, Sent, and what the user has dragged and rescued.

This is the filter's one memory of senders. It is worked out each time from the drags, rescues and
kept mail in the ledger, so dragging a message back undoes whatever its drag did.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from imapspam.config import bare_entry
from imapspam.imap.folders import Role
from imapspam.scoring.verdict import Verdict
from imapspam.store.records import Lesson, Mover, Origin, Reason, Record, Scope, State
from imapspam.text.addresses import domain_of, is_robot, is_via, without_tag
from imapspam.text.provenance import Envelope

REPEATS = 3  # the drags that it takes where one might be an accident
# A slip is this many drags at once, with this share from this many people whom the user knows.
SLIP_SIZE, SLIP_SHARE, SLIP_PEOPLE = 10, 0.25, 3


class Senders(NamedTuple):
    """What is known of some senders. Records are filed under each of their `sources_of`."""

    allow: Sequence[str] = ()
    block: Sequence[str] = ()
    own: Set[str] = frozenset()
    written_to: Set[str] = frozenset()
    kept: Mapping[str, Sequence[Record]] = {}  # learned as good, or read and still there
    corrections: Mapping[str, Sequence[Record]] = {}  # drags and rescues, the latest first


class Ruling(NamedTuple):
    is_spam: bool
    reason: Reason
    cause: str = ""  # the identity of the message whose drag or rescue is responsible
    scope: Scope = "writer"  # what that drag or rescue covers

    @property
    def is_by_rule(self) -> bool:
        return self.reason not in (Reason.SCORE, Reason.NOT_READY)


def sources_of(mail: Envelope) -> set[str]:
    return {mail.sender, mail.list_id} - {""}


def is_correction(record: Record, lesson: Lesson | None) -> bool:
    """A drag or rescue speaks of its sender only for as long as its lesson stands."""
    if not lesson or lesson.source == Origin.SLIP:
        return False
    if record.state == State.RESCUED:
        return lesson.label == "ham"
    return lesson.label == "spam" and record.mover in (Mover.USER, Mover.CLIENT)


def is_kept(record: Record, lesson: Lesson | None, places: Set[str]) -> bool:
    """Tells whether a message is learned as good, or is read and still there. Places are roles."""
    if lesson:
        return lesson.label == "ham"
    is_there = record.state in (State.WAITING, State.FILED, State.KEPT) and places - {Role.TRASH}
    return bool(is_there) and record.was_read and not record.presumed


def meant_drags(corrections: Iterable[Record]) -> list[Record]:
    """Returns the drags that are surely the user's, and not their mail client's."""
    return [r for r in corrections if r.state != State.RESCUED and r.mover == Mover.USER]


def is_slip(drags: Sequence[Record], senders: Senders) -> bool:
    """Tells whether the user selected a whole stretch of mail, and not the spam in it."""
    heap = {drag.identity for drag in drags}

    def is_from_known_person(mail: Envelope) -> bool:
        has_kept_mail = any(kept.identity not in heap for kept in senders.kept.get(mail.sender, ()))
        is_known = has_kept_mail or _is_contact(mail, senders)
        return is_known and mail.audience != "bulk" and not mail.forged

    known = [drag.envelope.sender for drag in drags if is_from_known_person(drag.envelope)]
    is_mixed = len(known) >= SLIP_SHARE * len(drags) and len(set(known)) >= SLIP_PEOPLE
    return len(drags) >= SLIP_SIZE and is_mixed


def rule_for(record: Record, senders: Senders) -> Ruling | None:
    """Returns the first rule that fits the message, if any does."""
    mail = record.envelope
    allowed = 0 if mail.forged else _closest_entry(mail, senders.allow)
    if _closest_entry(mail, senders.block) > allowed:
        return Ruling(True, Reason.BLOCKED)
    if allowed:
        return Ruling(False, Reason.ALLOWED)
    # A list that adds its footer to a reply makes it look forged.
    if record.is_reply and (not mail.forged or mail.audience == "discussion"):
        return Ruling(False, Reason.REPLY)
    # Spam often claims to be from its victim.
    if not mail.sender or mail.sender in senders.own:
        return None
    drags, rescue = _since_last_rescue(mail, senders)
    if ended := _ended_writer(record, drags, senders):
        return ended
    if _is_contact(mail, senders) and not mail.forged:
        return Ruling(False, Reason.CONTACT)
    if rescue and not drags and not mail.forged and not _is_less_proven(mail, rescue.envelope):
        return Ruling(False, Reason.SENDER_RESCUED, rescue.identity)
    return _ended_list(record, senders)


def rule_after(correction: Record, senders: Senders) -> Ruling | None:
    """Returns the rule that a drag or a rescue has helped to make for the mail to come, if any."""
    is_notice = correction.is_notice and correction.envelope.relayed
    rule = rule_for(correction._replace(is_reply=False, is_notice=is_notice), senders)
    return rule if rule and rule.cause else None


def corrections_behind(rule: Ruling, mail: Envelope, senders: Senders) -> list[Record]:
    """Returns every drag and rescue that bears on this mail under that rule."""
    if rule.scope == "list":
        return list(senders.corrections[mail.list_id or mail.sender])
    return list(_corrections_about(mail, senders))


def drags_set_aside(record: Record, senders: Senders) -> list[Record]:
    """Returns the drags whose lessons must not count toward this message's score.

    All mail from one address shares a template and a route, so a single dragged offer would junk
    the bank's codes by their score. The rules say what such a drag ends, and the score stays out.
    """
    mail = record.envelope
    if mail.forged or mail.sender in senders.own:
        return []
    drags = [d for d in senders.corrections.get(mail.sender, ()) if d.state != State.RESCUED]
    by_writer = [drag for drag in drags if _is_same_writer(mail, drag.envelope, senders)]
    if not _is_firms_notice(record):
        # An address that keeps passing on spam, as a contact form may, has to be learned.
        return by_writer if len(drags) - len(by_writer) >= REPEATS else drags
    # No rule ends a stranger's imitation of a notice, so that is left to the score.
    imitations = [
        d for d in meant_drags(by_writer) if d.is_notice and d.envelope.audience != "bulk"
    ]
    return [drag for drag in drags if not (drag in imitations and is_stranger(mail, senders))]


def follows_original(record: Record, original: Record, verdict: Verdict, senders: Senders) -> bool:
    """Tells whether a near copy of a dragged message goes to Junk after it."""
    mail, dragged = record.envelope, original.envelope
    # Replies and posts quote what they answer, and one receipt is much like the next.
    if mail.replies_to or mail.audience == "discussion" or _is_firms_notice(record):
        return False
    if mail.sender == dragged.sender:
        return mail.established and _is_same_writer(mail, dragged, senders)
    are_strangers = all(is_stranger(one, senders) for one in (mail, dragged))
    return are_strangers and verdict != "ham"


def is_providers_mistake(record: Record, verdict: Verdict, senders: Senders) -> bool:
    """Tells whether mail that the provider junked is surely from someone whom the user wants."""
    mail = record.envelope
    # Spammers answer posts to public lists too, so being a reply is not enough.
    if rule := rule_for(record._replace(is_reply=False), senders):
        return not rule.is_spam and (mail.authenticated or rule.reason == Reason.ALLOWED)
    is_mailing = mail.audience == "bulk" and not _is_firms_notice(record)
    if is_mailing or verdict == "spam" or not mail.authenticated or mail.sender in senders.own:
        return False
    drags, _ = _since_last_rescue(mail, senders)
    return not drags and any(kept.was_read for kept in _kept_from_writer(mail, senders))


def _kept_from_writer(mail: Envelope, senders: Senders) -> list[Record]:
    kept = senders.kept.get(mail.sender, ())
    is_shared = _is_shared(mail, senders)
    return [other for other in kept if _has_same_byline(mail, other.envelope, is_shared)]


def _since_last_rescue(mail: Envelope, senders: Senders) -> tuple[list[Record], Record | None]:
    """Returns the drags of this writer's mail since its latest rescue, and that rescue."""
    drags: list[Record] = []
    for other in _corrections_about(mail, senders):
        if other.state == State.RESCUED:
            return drags, other
        # Dragging a forgery says nothing about the sender whom it imitates.
        if not _is_less_proven(other.envelope, mail):
            drags.append(other)
    return drags, None


def _corrections_about(mail: Envelope, senders: Senders) -> Iterator[Record]:
    """Yields the drags and rescues of this writer's mail or this mailing, the latest first."""
    found = {
        other.identity: other
        for source in sources_of(mail)
        for other in senders.corrections.get(source, ())
    }
    in_order = sorted(
        found.values(), key=lambda other: (other.changed_at, other.state == State.RESCUED)
    )
    for other in reversed(in_order):
        if _is_same_writer(mail, other.envelope, senders) or _is_same_list(mail, other.envelope):
            yield other


def _ended_writer(record: Record, drags: list[Record], senders: Senders) -> Ruling | None:
    """Takes the writer's drags, the latest first."""
    mail = record.envelope
    if _is_firms_notice(record):
        # Only spam that someone sends through a platform's invoices or invitations can end.
        drags = [drag for drag in drags if drag.is_notice and mail.relayed]
    else:
        of_mailing = [
            drag
            for drag in drags
            if drag.envelope.audience == mail.audience == "bulk"
            and drag.envelope.list_id == mail.list_id
        ]
        if meant_drags(of_mailing) or _is_repeated(of_mailing):
            return Ruling(True, Reason.SENDER_DRAGGED, of_mailing[0].identity, "mailing")
        drags = [drag for drag in drags if drag.envelope.audience != "bulk"]
    if not drags:
        return None
    # Keeping a later message shows that the earlier drags only meant "delete".
    settled = (kept for kept in _kept_from_writer(mail, senders) if kept.state == State.KEPT)
    last_kept = max((kept.seen_at for kept in settled), default=0)
    drags = [drag for drag in drags if drag.changed_at >= last_kept]
    # Merely opening what a pest sends after the drag does not make them known.
    if _is_repeated(drags) or (
        meant_drags(drags) and is_stranger(mail, senders, until=drags[-1].changed_at)
    ):
        return Ruling(True, Reason.SENDER_DRAGGED, drags[0].identity)
    return None


def _ended_list(record: Record, senders: Senders) -> Ruling | None:
    """Ends a list or a bulk sender that takes ever new names, if none of its mail was kept."""
    mail = record.envelope
    source = mail.list_id or ("" if mail.relayed else mail.sender)
    if mail.audience == "person" or _is_firms_notice(record):
        return None
    corrections = senders.corrections.get(source, ())
    drags = [drag for drag in meant_drags(corrections) if not _is_less_proven(drag.envelope, mail)]
    kept = (other for other in senders.kept.get(source, ()) if not other.watched)
    if len(drags) < REPEATS or not all(map(_is_firms_notice, kept)):
        return None
    return Ruling(True, Reason.SENDER_DRAGGED, drags[0].identity, "list")


def _is_repeated(drags: Sequence[Record]) -> bool:
    """Tells whether the writer went on writing and the user went on dragging.

    Clearing out what was there already counts once, however much it is and however long it takes.
    """
    times, last_dragged = 0, 0.0
    for drag in reversed(drags):
        if drag.seen_at > last_dragged:
            times, last_dragged = times + 1, drag.changed_at
    return times >= REPEATS


def is_stranger(mail: Envelope, senders: Senders, until: float = float("inf")) -> bool:
    """Tells whether the writer is no big firm, and nobody whose mail the user keeps or answers."""
    if _is_contact(mail, senders):
        return False
    if any(kept.seen_at <= until for kept in _kept_from_writer(mail, senders)):
        return False
    # Kept mail under other names shows that the firm is a platform, and this writer its user.
    return not mail.established or mail.sender in senders.kept


def _is_contact(mail: Envelope, senders: Senders) -> bool:
    """Writing to a list or a relay says nothing of those who write through it."""
    return mail.sender in senders.written_to and not is_via(mail.sender_name)


def _is_firms_notice(record: Record) -> bool:
    return record.is_notice and record.envelope.provenance.may_be_a_firm


def _is_less_proven(mail: Envelope, other: Envelope) -> bool:
    return (mail.forged and not other.forged) or (other.authenticated and not mail.authenticated)


def _is_same_writer(mail: Envelope, other: Envelope, senders: Senders) -> bool:
    if mail.sender != other.sender:
        return False
    return _has_same_byline(mail, other, other.relayed or _is_shared(mail, senders))


def _has_same_byline(mail: Envelope, other: Envelope, is_shared: bool) -> bool:
    has_same_name = mail.sender_name.casefold() == other.sender_name.casefold()
    return mail.reply_to == other.reply_to and (has_same_name or not is_shared)


def _is_shared(mail: Envelope, senders: Senders) -> bool:
    """Tells whether an address may send for many writers, whom only their names tell apart."""
    if mail.relayed or mail.provenance.domain_kind == "well-known":
        return True
    if mail.provenance.domain_kind == "public-mailbox":
        return False
    kept_names = (kept.envelope.sender_name for kept in senders.kept.get(mail.sender, ()))
    return is_robot(mail.sender) or any(name != mail.sender_name for name in kept_names)


def _is_same_list(mail: Envelope, other: Envelope) -> bool:
    """Tells whether a firm has sent one named mailing from two of its addresses."""
    domains = {domain_of(one.sender) for one in (mail, other)}
    is_named_mailing = mail.audience == "bulk" and mail.list_id and mail.list_id == other.list_id
    return bool(is_named_mailing) and len(domains) == 1 and _has_same_byline(mail, other, True)


def _closest_entry(mail: Envelope, entries: Sequence[str]) -> int:
    """Ranks the most specific entry of `allow` or `block` that fits, or returns 0 if none does."""
    if not entries:
        return 0
    address = _as_written(mail.sender)
    labels = domain_of(address).split(".")
    from_least_specific = [
        *(f"to:{_as_written(form)}" for to in mail.recipients for form in (without_tag(to), to)),
        *(".".join(labels[start:]) for start in reversed(range(len(labels)))),
        *(f"list:{mail.list_id}", without_tag(address), address),
    ]
    listed = {_as_written(bare_entry(entry)) for entry in entries}
    return max((n for n, name in enumerate(from_least_specific, 1) if name in listed), default=0)


def _as_written(address: str) -> str:
    """Spells an international domain in its own letters, as people write it in a config."""
    if "xn--" not in address:
        return address
    local_part, at, domain = address.rpartition("@")
    try:
        return f"{local_part}{at}{domain.encode().decode('idna')}"
    except UnicodeError:
        return address
