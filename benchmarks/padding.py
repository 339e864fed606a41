"""How much real HTML spam is still caught once it is padded with good words that no one sees."""

import argparse
import base64
import email
import random
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.common import entries, evaluate
from imapspam.evaluation.corpus import Entry
from imapspam.files.sources import Source
from imapspam.text.tokens import tokenize

SPAM, PADDING_WORDS, GOOD_VOCABULARY = 200, 200, 1000

WAYS = {
    "no padding": "",
    "in plain sight": "<div>WORDS</div>",
    "display:none": '<div style="display:none">WORDS</div>',
    "a class": "<style>.note{display:none}</style><div class=note>WORDS</div>",
    "a class, in capitals": "<STYLE>DIV.NOTE{VISIBILITY:HIDDEN}</STYLE><DIV CLASS=NOTE>WORDS</DIV>",
    "a media rule": "<style>@media screen{#n{font-size:0}}</style><div id=n>WORDS</div>",
    "white on white": '<div style="background:#fff"><p style="color:#fefefe">WORDS</p></div>',
    "font on bgcolor": "<table bgcolor=navy><td><font color=#000080>WORDS</font></table>",
    "transparent": '<div style="color:rgba(0,0,0,0)">WORDS</div>',
    "1px, inherited": '<div style="font-size:1px"><p><b>WORDS</b></p></div>',
    "opacity": '<div style="opacity:.01">WORDS</div>',
    "no height": '<div style="max-height:0;overflow:hidden">WORDS</div>',
    "clipped": '<div style="position:absolute;clip:rect(0,0,0,0)">WORDS</div>',
    "off the screen": '<div style="position:absolute;left:-9999px">WORDS</div>',
    "indented away": '<div style="text-indent:-9999px;white-space:nowrap">WORDS</div>',
}


def read(entry):
    return Path(entry.source.path).read_bytes()


def html_part(message):
    return next((part for part in message.walk() if part.get_content_type() == "text/html"), None)


def good_words(lessons):
    """The words that best mark good mail, which is what a well-informed spammer would use."""
    counts = {"ham": Counter(), "spam": Counter()}
    for entry in lessons:
        counts[entry.label].update(tokenize(read(entry)).words)
    words = sorted(word for word in counts["ham"] if word.isascii() and word.isalpha())
    words.sort(key=lambda word: counts["ham"][word] / (counts["spam"][word] + 1), reverse=True)
    return words[:GOOD_VOCABULARY]


def padded(raw, markup):
    """The message with some markup at the start of its HTML."""
    message = email.message_from_bytes(raw)
    part = html_part(message)
    content = markup.encode() + part.get_payload(decode=True)
    del part["Content-Transfer-Encoding"]
    part["Content-Transfer-Encoding"] = "base64"
    part.set_payload(base64.encodebytes(content).decode())
    return message.as_bytes(policy=message.policy.clone(max_line_length=0))


def measure(corpus):
    lessons, later = corpus[: len(corpus) * 2 // 3], corpus[len(corpus) * 2 // 3 :]
    spam = [read(entry) for entry in later if entry.label == "spam"]
    spam = [raw for raw in spam if html_part(email.message_from_bytes(raw))][:SPAM]
    vocabulary = good_words(lessons)
    with tempfile.TemporaryDirectory() as folder:
        copies = []
        for markup in WAYS.values():
            for number, raw in enumerate(spam):
                words = " ".join(random.Random(number).sample(vocabulary, PADDING_WORDS))
                path = Path(folder, str(len(copies)))
                path.write_bytes(padded(raw, markup.replace("WORDS", words)))
                copies.append(Entry(Source(path.name, str(path)), "spam"))
        results = evaluate(lessons + copies, "--train", len(lessons))
    for number, way in enumerate(WAYS):
        verdicts = [verdict for *_, verdict in results[number * len(spam) :][: len(spam)]]
        print(f"  {way:22} caught {verdicts.count('spam')} of {len(spam)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    for path in parser.parse_args().corpora:
        print(path.name)
        measure(entries(path, 6000))
