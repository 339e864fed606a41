"""Remakes docs/report.png: some weeks of the demo's mail, the report on them, and Chromium.

In a Chinese locale, it remakes docs/report.zh-CN.png.
"""

import argparse
import os
import random
import shutil
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from unittest.mock import patch

from imapspam.demo import embedded_server, samples
from imapspam.language import wants_chinese
from tests.support.box import Box
from tests.support.mail import Mail
from tests.support.user import SEEN

WEEKS, WEEK = 8, 7 * 86400
PICTURE = (
    Path(__file__).parents[1] / "docs" / ("report.zh-CN.png" if wants_chinese() else "report.png")
)
OFFLINE = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars"
)
_keys = count()


def as_mail(sample):
    key = str(next(_keys))
    return Mail(key, f"X-Key: {key}\n".encode() + sample.as_bytes())


def live(box, page):
    """Plays the user, who drags whatever the filter got wrong."""
    chance, clock = random.Random(1), time.time() - WEEKS * WEEK
    good, spam = samples.mixed(samples.GOOD), samples.mixed(samples.SPAM)
    unusual_spam = {1: [samples.UNFAMILIAR_SPAM], 3: [samples.MORE_OF_THAT_KIND]}
    unusual_good = {4: [samples.WANTED_OFFER]}

    def deliver(chosen, **options):
        mail = [as_mail(sample) for sample in chosen]
        box.user.deliver(*mail, date=datetime.fromtimestamp(clock, UTC), **options)
        return mail

    with patch("time.time", lambda: clock):
        deliver(good, flags=[SEEN])
        deliver(spam, to="junk")
        box.once()
        for week in range(WEEKS):
            clock += WEEK
            wanted = deliver(chance.sample(good, 20) + unusual_good.get(week, []))
            unwanted = chance.sample(spam, chance.randint(6, 16)) + unusual_spam.get(week, [])
            unwanted = deliver(unwanted)
            box.once()
            places = box.user.places()
            for mail, wrong, right in ((wanted, "junk", "inbox"), (unwanted, "inbox", "junk")):
                for message in mail:
                    if places[message.key] == [wrong]:
                        box.user.drag(message, wrong, right)
            box.once()
        deliver(samples.NEW_MAIL[-2:], to="junk")  # good mail that the provider junked
        box.once()
        assert box.cli("report", page).status == 0


def photograph(page, picture, size, folder):
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    browser = [shutil.which("chromium") or "chrome", *OFFLINE.split()]
    if as_root:
        browser.append("--no-sandbox")
    options = [f"--user-data-dir={folder}", f"--window-size={size}", f"--screenshot={picture}"]
    subprocess.run([*browser, *options, page.as_uri()], check=True, capture_output=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--page", type=Path, help="keep the page here")
    kept = parser.parse_args().page
    with (
        tempfile.TemporaryDirectory() as folder,
        embedded_server() as server,
        Box(Path(folder), *server) as box,
    ):
        page = (kept or Path(folder, "report.html")).absolute()
        live(box, page)
        photograph(page, PICTURE, "960,830", Path(folder, "browser"))


if __name__ == "__main__":
    main()
