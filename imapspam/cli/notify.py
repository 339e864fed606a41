"""Gives `notify_command` a short text when filtering stops or resumes, and a weekly digest."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from zlib import crc32

from imapspam.cli.output import describe, plain, when
from imapspam.config import Filter
from imapspam.errors import ImapspamError
from imapspam.language import Phrase
from imapspam.running.health import MINUTE, Delivery, Health, unpack
from imapspam.running.session import Session
from imapspam.store.database import open_database
from imapspam.store.records import DAY, Reason, Record

COMMAND_SECONDS = 20
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 15 * MINUTE, DAY
DIGEST_DAYS = 30  # about as long as providers keep Junk
DIGEST_LINES, LINE_LENGTH = 10, 120
TOPICS_REMEMBERED = 300


def announce_health(session: Session) -> None:
    """Says that filtering has stopped or resumed. Raises ImapspamError if the command fails."""
    health, now = session.health.read(), time.time()
    trouble = health.trouble_to_announce()
    if trouble != health.notified and _claim(session, trouble or "recovery", now):
        _send(
            session.config.notify_command_for(session.account),
            [_change(session.account.name, health, trouble)],
        )
        with session.health.editing() as health:
            health.notified, health.delivery = trouble, None


def send_digest(session: Session) -> None:
    """Lists the likely wanted mail in Junk, if that is due. Raises as `announce_health` does."""
    health, now = session.health.read(), time.time()
    if health.is_digest_due(now) and not health.notified and _claim(session, "digest", now):
        wanted = _wanted_junk(session.path, session.config.filter_for(session.account))
        listed = set(health.digested)
        if new := [record for topic, record in wanted.items() if topic not in listed]:
            command = session.config.notify_command_for(session.account)
            _send(command, _digest(session.account.name, new))
        with session.health.editing() as health:
            health.digest_at, health.delivery = now, None
            health.digested = list(dict.fromkeys([*health.digested, *wanted]))[-TOPICS_REMEMBERED:]


def _claim(session: Session, topic: str, now: float) -> bool:
    """Notes a try before it is made, so that neither another process nor a crash repeats it soon.

    Returns False if this command was tried on this topic too recently.
    """
    checksum = crc32(ascii((session.config.notify_command_for(session.account), topic)).encode())
    with session.health.editing() as health:
        earlier, wait = health.delivery, float(FIRST_RETRY_SECONDS)
        if earlier and earlier.checksum == checksum:
            if 0 <= now - earlier.tried_at < earlier.wait:
                return False
            wait = min(2 * earlier.wait, LONGEST_RETRY_SECONDS)
        health.delivery = Delivery(checksum, now, wait)
    return True


def _change(name: str, health: Health, trouble: str) -> str:
    if trouble and health.last_error:
        return Phrase(
            "imapspam has not filtered {name} since {time}: {error}",
            name=name,
            time=when(health.since),
            error=unpack(health.last_error.message),
        )
    return Phrase("imapspam has recovered, and is working on {name} again.", name=name)


def _wanted_junk(path: Path, settings: Filter) -> dict[str, Record]:
    """Returns one message for each topic: a sender and subject, or all that one drag has ended."""
    from imapspam.review.listing import recent_decisions

    with open_database(path, "read") as database:
        decisions = recent_decisions(database, settings, time.time() - DIGEST_DAYS * DAY)
    wanted: dict[str, Record] = {}
    for record in (item.record for item in decisions if item.is_likely_wanted):
        is_ended = record.reason in (Reason.SENDER_DRAGGED, Reason.NEAR_COPY)
        topic = record.cause if is_ended else ascii((record.sender, record.subject))
        wanted.setdefault(f"{crc32(topic.encode()):08x}", record)
    return wanted


def _digest(name: str, records: list[Record]) -> list[str]:
    # No line starts with text from mail, where `mail` could take a tilde for a command.
    return [
        Phrase(
            "imapspam: mail in the Junk folder of {name} that may be good: {count}",
            name=name,
            count=len(records),
        ),
        *(f"- {describe(record)[:LINE_LENGTH]}" for record in records[:DIGEST_LINES]),
        Phrase("Drag what you want to the inbox. `imapspam review` lists more."),
    ]


def _send(command: str | list[str], lines: list[str]) -> None:
    text = "".join(f"{plain(line)}\n" for line in lines)
    try:
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,  # never shown: a service's address often holds its secret
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so that a whole pipeline can be ended
        )
        process.communicate(text.encode(errors="replace"), timeout=COMMAND_SECONDS)
    except subprocess.TimeoutExpired:
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        problem = Phrase("did not finish in {seconds} seconds", seconds=COMMAND_SECONDS)
    except OSError as error:
        problem = Phrase("could not start ({cause})", cause=error.strerror)
    else:
        if process.returncode == 0:
            return
        problem = Phrase("exited with status {status}", status=process.returncode)
    raise ImapspamError(
        Phrase("notify_command {problem}; check that it works without a terminal", problem=problem)
    )
