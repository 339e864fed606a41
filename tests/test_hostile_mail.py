"""Mail that is built to exhaust its reader is read within a cap on time and memory."""

import base64
import gzip
import resource
import subprocess
import sys

from imapspam.files.sources import as_mail
from imapspam.text.tokens import tokenize
from tests.test_reading import message, multipart

MAX_CPU_SECONDS, MAX_MEMORY_BYTES = 25, 700 << 20


def styled(sheet, body="<div class=a>x" * 3900):
    return message(f"<style>{sheet}</style>{body}", "text/html")


def signed(der):
    return message(base64.encodebytes(der), "application/pkcs7-mime", "base64")


def hostile_mail():
    yield "ancestors", styled("[x] div div div{color:red}" * 4000)
    yield "siblings", styled("[x] ~ p ~ p{color:red}" * 4000, "<p>x" * 3900)
    widths = ",".join(f"(min-width:{n}px)" for n in range(900, 2000, 70))
    many = ",".join("p" * 55_000)
    yield "long media lists", styled(f"@media {widths}{{" * 3 + many + "{color:#fff}", "<p>x")
    yield "many selectors", styled(f"{many}{{color:#fff}}", "<p>x" * 3900)
    yield (
        "counted siblings",
        styled(
            "".join(f"p:nth-last-of-type({n}n) ~ p{{opacity:0}}" for n in range(3000)),
            "<p>x" * 3900,
        ),
    )
    yield (
        "long attributes",
        styled(
            "".join(f"[a*={'a' * 40}{n}]{{opacity:0}}" for n in range(1000)),
            f"<p a={'a' * 50_000}>x",
        ),
    )
    yield "comments", styled("[x] ~ p{opacity:0}", "<p x>" + "<!>" * 30_000 + "<p>x")
    yield "nested selectors", styled(":not(" * 20 + "x" + " div)" * 20 + "{color:red}")
    yield "long values", styled("".join(f"*{{--a{n}:{'x' * 2000}}}" for n in range(50)))
    doubling = "".join(f"--a{n + 1}:var(--a{n}) var(--a{n});" for n in range(12))
    yield "variables", styled(f":root{{--a0:red;{doubling}}}div{{background:var(--a12)}}")
    uses = "<p style=color:var(--a)>x" * 2000
    yield "a long variable", styled("", f"<div style=--a:{'x' * 60_000}>{uses}")
    yield "nested at-rules", styled("@media all{" * 9000 + "p{color:red}" * 2000)
    yield "open brackets", styled("url(\"'(" * 9000 + "/*")
    yield "long styles", styled("", f"<p style='font:{'1.' * 25_000};transform:{'a' * 50_000}'>x")
    opened = "".join(f"<b id={n}>" for n in range(1900))
    yield "open formatting", styled("b{color:red}", f"<p>{opened}" + "<p>x" * 1900)
    yield "attributes", styled("p{color:red}", f"<p {' '.join(f'a{n}' for n in range(18_000))}>x")
    yield "folds", message("SUMMARY:" + "a\n " * 300_000, "text/calendar")
    yield "properties", message('SUMMARY;a="' * 40_000 + "\nURL:<p>" * 50_000, "text/calendar")
    signed_data = bytes.fromhex("3080 06092a864886f70d010702 a080 3080 020101 3100 3080")
    signed_data += bytes.fromhex("06092a864886f70d010701 a080")
    yield "deep signature", signed(signed_data + b"\x24\x80" * 300_000)
    yield "shredded signature", signed(signed_data + b"\x24\x80" + b"\4\1a" * 200_000 + bytes(12))
    yield "links", message("http://a/?u=%25252f&q=a.a.a.a.aHR0cAAAAAAAAAAAAAAAA" * 20_000)
    yield "Thai", message("กาั" * 100_000)
    yield "look-alikes", message("aаα " * 100_000)
    yield "Punycode", message(b"\x1b-" + b"a" * 1_000_000, "text/plain; charset=puny-code")
    yield "dashes", multipart(b"Content-Type: image/png\n\n" + b"\n--" * 10_000_000)
    yield "gzip", gzip.compress(message("")) + gzip.compress(b"a " * (1 << 20)) * 2000


def test_hostile_mail_is_read_within_the_caps():
    done = subprocess.run([sys.executable, "-m", __name__], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert done.stdout.endswith("gzip\n")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    for name, raw in hostile_mail():
        print(name, flush=True)
        assert "from:example.org" in tokenize(as_mail(raw, name)).headers
