"""What a far server and a metered line cost: many folders, and large attachments.

Run as `python -m benchmarks.far_server CORPUS`.
"""

import argparse
import base64
import random
import statistics
import tempfile
from itertools import count
from pathlib import Path

from benchmarks.common import as_delivered, entries, timed
from tests.support.box import Box
from tests.support.dovecot import Dovecot
from tests.support.mail import Mail, good, spam
from tests.support.user import SEEN

ROUND_TRIP_SECONDS = 0.05
FEW_FOLDERS, MANY_FOLDERS = 4, 300
REPEATS = 5
PHOTO_BYTES, PHOTO_EVERY, MESSAGES = 900_000, 6, 600


def one_new_spam(box, folders):
    """Returns the median seconds and round trips of a pass that moves one message."""
    for number in range(folders - FEW_FOLDERS):
        box.user.client.create_folder(f"Project {number}")
        box.user.client.append(f"Project {number}", good(5000 + number).raw, [SEEN])
    box.fill().once()
    box.once()
    box.relay.delay = ROUND_TRIP_SECONDS
    seconds, round_trips = [], []
    for number in range(REPEATS):
        box.user.deliver(spam(number))
        box.relay.round_trips = 1  # the greeting
        seconds.append(timed(box.command("run", "--once")))
        round_trips.append(box.relay.round_trips)
        assert box.user.where(spam(number)) == ["junk"]
    return statistics.median(seconds), statistics.median(round_trips)


def many_folders(new_box):
    for profile, how in (("dovecot", "with LIST-STATUS"), ("outlook", "without LIST-STATUS")):
        with new_box(profile) as few, new_box(profile) as many:
            quick, quick_trips = one_new_spam(few, FEW_FOLDERS)
            slow, slow_trips = one_new_spam(many, MANY_FOLDERS)
        print(
            f"one new spam {how}: {FEW_FOLDERS} folders {quick:.2f} s ({quick_trips} round trips), "
            f"{MANY_FOLDERS} folders {slow:.2f} s ({slow_trips}), {slow / quick:.2f} times"
        )


def with_photo(mail, photo):
    """Makes the message's content the first part of a multipart, and the photo the second."""
    header, _, body = mail.raw.partition(b"\r\n\r\n")
    outer = b"Content-Type: multipart/mixed; boundary=photo-follows\r\n" + header
    parts = (
        b"Content-Type: text/plain\r\n\r\n" + body,
        b"Content-Type: image/jpeg; name=photo.jpg\r\nContent-Transfer-Encoding: base64\r\n\r\n"
        + photo,
    )
    joined = b"".join(b"--photo-follows\r\n" + part + b"\r\n" for part in parts)
    return Mail(mail.key, outer + b"\r\n\r\n" + joined + b"--photo-follows--\r\n")


def photos(new_box, corpus):
    photo = base64.encodebytes(random.Random(0).randbytes(PHOTO_BYTES)).replace(b"\n", b"\r\n")
    chosen = entries(corpus, MESSAGES)
    plain = [as_delivered(entry) for entry in chosen]
    heavy = [m if number % PHOTO_EVERY else with_photo(m, photo) for number, m in enumerate(plain)]
    fetched = []
    for mail in (plain, heavy):
        with new_box("dovecot") as box:
            for entry, message in zip(chosen, mail, strict=True):
                box.user.deliver(message, to="junk" if entry.label == "spam" else "inbox")
            box.once()
            fetched.append(box.relay.bytes_fetched)
    rest = sum(len(message.raw) for message in plain)
    print(
        f"first run, a photo in every {PHOTO_EVERY}th of {len(plain)} messages: "
        f"{fetched[1] / 1e6:.1f} MB fetched, {fetched[1] / rest:.2f} times the rest of the mail "
        f"and {fetched[1] / fetched[0]:.2f} times a first run without photos"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder that holds full/index")
    corpus = parser.parse_args().corpus
    with Dovecot(in_memory=False) as server, tempfile.TemporaryDirectory() as folder:
        names = count()

        def new_box(profile):
            return Box.on(server, Path(folder, str(next(names))), profile)

        many_folders(new_box)
        photos(new_box, corpus)
