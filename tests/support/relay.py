"""A loopback relay that makes Dovecot behave like a provider, and injects faults."""

import queue
import re
import socket
import threading
import time
from contextlib import suppress

from imapclient.imap_utf7 import encode

from tests.support.profiles import HIDDEN

NEEDS = {
    "UID MOVE": "MOVE",
    "UID EXPUNGE": "UIDPLUS",
    **{name: name for name in ("IDLE", "ID", "XLIST", "UNSELECT", "NAMESPACE", "ENABLE")},
}
NEVER_ALLOWED = ("APPEND", "CLOSE", "EXPUNGE", "DELETE", "RENAME", "STORE", "COPY", "MOVE")
ALLOWED_STORE = re.compile(r"UID STORE [\d:,]+ \+FLAGS\.SILENT \((\\Deleted|imapspam-\w+)\)")


class Cut(Exception):
    """Raised by a hook to drop the connection."""


class CutAfter(bytes):
    """Returned by `rewrite` to drop the connection once these bytes are sent."""


class Relay:
    """Passes commands on one at a time, even those that the client sent together.

    The hooks `before` and `after` get a command without its tag, and `before` may return a reply
    to send in its place. `rewrite` gets the bytes of each response with its literals, and returns
    those to send.
    """

    def __init__(self, upstream_port, profile):
        self.upstream_port, self.profile = upstream_port, profile
        self.commands = []
        self.violations = []  # commands that break a promise, or that the provider lacks
        self.before = self.after = lambda command: None
        self.rewrite = lambda response: response
        self.delay = 0  # the seconds of a round trip, which commands sent together share
        self.round_trips = self.bytes_fetched = 0
        self.ignores_ranges = False
        self.pipelined = None  # to mistreat all but the first of such commands: cut, drop or BAD
        self.links = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        _hang_up(self._listener)
        self.cut()

    def cut(self):
        for link in list(self.links):
            link.close()

    def count(self, verb):
        return sum(command.startswith(verb) for command in self.commands)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    _Link(self, client)
                except ConnectionError:
                    client.close()


class _Link:
    def __init__(self, relay, client):
        self.relay, self.profile, self.client = relay, relay.profile, client
        self.server = socket.create_connection(("127.0.0.1", relay.upstream_port))
        self.command = self.verb = self.tag = ""
        self.identified = self.signed_in = self.silent = False
        self.hidden = 0  # messages of the open folder that are outside the window
        self._lines = queue.SimpleQueue()  # each with when it is due, and whether it is pipelined
        self._answered = threading.Event()
        self._answered.set()
        self._closed = False
        relay.links.append(self)
        for end in (client, self.server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for pump in (self._receive, self._commands, self._responses):
            threading.Thread(target=self._run, args=(pump,), daemon=True).start()

    def close(self):
        self._closed = True
        self._lines.put(None)
        self._answered.set()
        _hang_up(self.client)
        _hang_up(self.server)
        with suppress(ValueError):
            self.relay.links.remove(self)

    def _run(self, pump):
        with suppress(OSError, Cut):
            pump()
        self.close()

    def _receive(self):
        unfinished = b""
        while data := self.client.recv(1 << 20):
            if re.fullmatch(rb"\w+ LOGOUT\r\n", data):
                return  # the client does not wait for this, so it is no step of a pass
            self.relay.round_trips += not unfinished
            due = time.monotonic() + self.relay.delay
            *lines, unfinished = (unfinished + data).split(b"\n")
            for position, line in enumerate(lines):
                self._lines.put((line + b"\n", due, position > 0))

    def _commands(self):
        for line, due, is_pipelined in iter(self._lines.get, None):
            mistreatment = is_pipelined and self.relay.pipelined
            if self.silent or mistreatment == "drop":
                continue
            if (early := due - time.monotonic()) > 0:
                time.sleep(early)
            tag, _, command = line.decode().rstrip("\r\n").partition(" ")
            if not command:  # DONE, or a step of AUTHENTICATE
                self.server.sendall(line)
                continue
            self._answered.wait()
            if self._closed or mistreatment == "cut":
                return
            self.tag, self.command = tag, command
            self.verb = re.match(r"(UID )?\S+", command.upper())[0]
            self.signed_in |= self.verb in ("LOGIN", "AUTHENTICATE")
            self.relay.commands.append(command)
            reply = mistreatment and "BAD one command at a time"
            if reply := reply or self.relay.before(command) or self._refusal(len(line)):
                self.client.sendall(f"{tag} {reply}\r\n".encode())
            else:
                self._answered.clear()
                self.server.sendall(f"{tag} {self._rewritten()}\r\n".encode())

    def _refusal(self, length):
        profile, command = self.profile, self.command
        offered = profile.capabilities.split()
        ranges = re.findall(r"(\d+):(\d+)", command) if "FETCH" in self.verb else []
        if (
            self.verb in NEVER_ALLOWED
            or (offered and self.verb in NEEDS and NEEDS[self.verb] not in offered)
            or length > profile.longest_line
            or any(not 0 <= int(high) - int(low) < 1000 for low, high in ranges)
            or re.search(r"BODY\[|RFC822[ )]", command)  # these would mark mail read
            or (self.verb == "UID STORE" and not ALLOWED_STORE.fullmatch(command))
            or (self.verb == "UID STORE" and "imapspam" in command and not profile.keywords)
            or (offered and '"*" RETURN' in command and "LIST-STATUS" not in offered)
        ):
            self.relay.violations.append(command)
            return "BAD not here"
        self.identified |= self.verb == "ID"
        if profile.needs_id and not self.identified and self.verb in ("SELECT", "EXAMINE"):
            return "NO Unsafe Login"
        return None

    def _rewritten(self):
        command = self.command.replace('"[Gmail]/All Mail"', "Virtual/All")
        if self.relay.ignores_ranges:
            command = re.sub(r"<\d+\.\d+>", "", command)
        if self.verb == "XLIST":
            return command[1:]
        if self.verb == "UID SEARCH" and self.profile.useless_search:
            return "UID SEARCH ALL"
        if self.verb == "FETCH":
            return re.sub(r"\d+", lambda number: str(int(number[0]) + self.hidden), command)
        return command

    def _responses(self):
        time.sleep(self.relay.delay)
        with self.server.makefile("rb") as stream:
            for line in stream:
                text, rest, last = line.decode("latin-1"), b"", line
                is_tagged = self.tag and text.startswith(f"{self.tag} ")
                while not is_tagged and (literal := re.search(rb"\{(\d+)\}\r\n$", last[-16:])):
                    rest += stream.read(int(literal[1]))
                    rest += (last := stream.readline())
                if is_tagged:
                    self.relay.after(self.command)
                    text = self._extras() + text
                if text := self._with_quirks(text):
                    self._send(self.relay.rewrite(text.encode("latin-1") + rest))
                if is_tagged:
                    self._answered.set()

    def _send(self, response):
        if not self.silent:
            self.relay.bytes_fetched += len(response)
            self.client.sendall(response)
        if isinstance(response, CutAfter):
            raise Cut

    def _extras(self):
        if self.profile.chatty and self.verb == "UID FETCH":
            return "".join(
                f"* {number} FETCH (FLAGS (\\Seen \\Deleted))\r\n" for number in (1, 2, 46)
            )
        if self.profile.all_mail and self.verb == "LIST":
            return '* LIST (\\All) "/" "[Gmail]/All Mail"\r\n'
        return ""

    def _with_quirks(self, text):
        profile = self.profile
        if profile.capabilities:
            offered = (
                profile.capabilities if self.signed_in else "IMAP4rev1 AUTH=PLAIN AUTH=XOAUTH2"
            )
            text = re.sub(r"CAPABILITY IMAP4[^\]\r]*", f"CAPABILITY {offered}", text)
        if profile.no_uidnext:
            text = "" if text.startswith("* OK [UIDNEXT") else re.sub(r"UIDNEXT \d+ ?", "", text)
        if not profile.keywords and re.match(r"\* (OK \[PERMANENT|\d+ FETCH|FLAGS)", text):
            text = re.sub(r"(?<=FLAGS \()[^)]*", _system_flags, text)
        if text.startswith("* LIST") and text.count("\n") == 1:
            return self._listed(text)
        return self._windowed(text) if profile.window else text

    def _listed(self, text):
        name = text.partition('"/" ')[2].strip().strip('"')
        if name == HIDDEN:
            return ""
        if self.verb == self.profile.role_flags:
            junk_flag = "\\Spam" if self.verb == "XLIST" else "\\Junk"
            for role, flag in (("junk", junk_flag), ("trash", "\\Trash"), ("sent", "\\Sent")):
                if name == encode(getattr(self.profile, role)).decode():
                    text = text.replace("(", f"({flag} ", 1)
        return text.replace("LIST", self.verb, 1)

    def _windowed(self, text):
        window = self.profile.window
        if text.startswith("* STATUS"):
            return re.sub(r"(?<=MESSAGES )\d+", lambda size: str(min(int(size[0]), window)), text)
        if not (numbered := re.match(r"\* (\d+) (EXISTS|FETCH|EXPUNGE)", text)):
            return text
        if self.verb in ("SELECT", "EXAMINE") and numbered[2] == "EXISTS":
            self.hidden = max(int(numbered[1]) - window, 0)
        position = int(numbered[1]) - self.hidden
        visible = position > 0 or numbered[2] == "EXISTS"
        return f"* {position}{text[numbered.end(1) :]}" if visible else ""


def _system_flags(flags):
    return " ".join(flag for flag in flags[0].split() if re.match(r"\\\w", flag))


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
