"""What one dragged newsletter ends, when a firm sends newsletters and notices from one address.

The corpus needs a `kinds.tsv` that calls each message a newsletter, notice, letter or spam.
"""

import argparse
import random
import re
import tempfile
from pathlib import Path

from benchmarks.common import as_delivered, entries
from tests.support.box import Box
from tests.support.dovecot import Dovecot
from tests.support.mail import Mail
from tests.support.user import SEEN

FIRST_RUN, DRAGS = 200, 5
_REPLACED = re.compile(
    rb"(?im)^(?:from|reply-to|sender|list-[\w-]+|precedence|authentication-results)"
    rb":.*\n(?:[ \t].*\n)*"
)
_SERVER = re.compile(rb"(?im)^authentication-results:\s*([^;\s]+)")


def from_one_firm(entry):
    key, raw = as_delivered(entry)
    head, gap, body = raw.partition(b"\r\n\r\n")
    fields = (
        b"Authentication-Results: %b; dkim=pass header.d=example.org; dmarc=pass\r\n"
        b"From: Firm <hello@example.org>\r\nList-Unsubscribe: <https://example.org/stop>\r\n"
    ) % _SERVER.search(head)[1]
    return Mail(key, fields + _REPLACED.sub(b"", head + b"\r\n")[:-2] + gap + body)


def measure(dovecot, folder, path):
    rows = (line.split("\t") for line in (path / "kinds.tsv").read_text().splitlines())
    kinds = {Path(name).name: kind for name, kind in rows}
    corpus = entries(path)
    first, later = corpus[:FIRST_RUN], corpus[FIRST_RUN:]
    newsletters, notices = (
        [from_one_firm(entry) for entry in later if kinds[Path(entry.source.name).name] == kind]
        for kind in ("newsletter", "notice")
    )
    with Box.on(dovecot, folder / "start") as start:
        start.user.deliver(*(as_delivered(e) for e in first if e.label == "spam"), to="junk")
        start.user.deliver(*(as_delivered(e) for e in first if e.label == "ham"), flags=[SEEN])
        start.once()
        for number, dragged in enumerate(random.Random(0).sample(newsletters, DRAGS)):
            others = [mail for mail in newsletters if mail != dragged]
            with Box.on(dovecot, folder / str(number), like=start) as box:
                box.user.deliver(dragged, flags=[SEEN])
                box.once()
                box.user.drag(dragged, "inbox", "junk")
                box.once()
                box.user.deliver(*others, *notices)
                box.once()
                gone, stayed = (
                    box.places(*others).count("junk"),
                    box.places(*notices).count("inbox"),
                )
                yield (
                    f"{gone} of {len(others)} newsletters go ({gone / len(others):.1%}), "
                    f"{stayed} of {len(notices)} notices stay ({stayed / len(notices):.1%})"
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    with Dovecot() as dovecot, tempfile.TemporaryDirectory() as folder:
        for line in measure(dovecot, Path(folder), parser.parse_args().corpus):
            print(line, flush=True)
