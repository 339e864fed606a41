"""The other programs that do our job on an IMAP server, and a slow line to race them on."""

import os
import queue
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress

from benchmarks.common import Bogofilter, timed
from tests.support.box import eventually
from tests.support.dovecot import PASSWORD, free_port

IMAPFILTER_SCRIPT = """
options.starttls = false
local account = IMAP {
    server = "127.0.0.1",
    port = tonumber(os.getenv("PORT")),
    username = os.getenv("USERNAME"),
    password = os.getenv("PASSWORD"),
}
local unseen = account.INBOX:is_unseen()
for number, message in ipairs(unseen) do
    local mailbox, uid = table.unpack(message)
    local file = assert(io.open(tostring(number), "wb"))
    file:write(mailbox[uid]:fetch_message())
    file:close()
end
local spam = Set {}
for line in io.popen(os.getenv("BOGOFILTER") .. " -T -B *"):lines() do
    local number = line:match("^(%d+) S ")
    if number then table.insert(spam, unseen[tonumber(number)]) end
end
spam:move_messages(account.Junk)
"""


@contextmanager
def far_away(server_port, round_trip_seconds):
    """Yields a local port that leads to the server with a delay, for one connection.

    The tests' relay does not serve here, as it refuses commands that the peers need.
    """

    def start(work, *arguments):
        threading.Thread(target=work, args=arguments, daemon=True).start()

    def receive(source, in_flight):
        with suppress(OSError):
            while data := source.recv(1 << 20):
                in_flight.put((time.monotonic() + round_trip_seconds / 2, data))
        in_flight.put(None)

    def deliver(in_flight, target):
        with suppress(OSError):
            for due, data in iter(in_flight.get, None):
                time.sleep(max(due - time.monotonic(), 0))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def connect(listener):
        client, _ = listener.accept()
        time.sleep(round_trip_seconds / 2)
        server = socket.create_connection(("127.0.0.1", server_port))
        for source, target in ((client, server), (server, client)):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            in_flight = queue.SimpleQueue()
            start(receive, source, in_flight)
            start(deliver, in_flight, target)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        start(connect, listener)
        yield listener.getsockname()[1]


class Imapfilter:
    """Fetches the unseen mail, runs bogofilter once over all of it, and moves the spam."""

    def __init__(self, folder, lessons):
        self.folder, self.bogofilter = folder, Bogofilter(folder)
        self.bogofilter.learn(lessons)
        (folder / "config.lua").write_text(IMAPFILTER_SCRIPT)

    def run(self, imap_port, username):
        """Times one run over a user's inbox."""
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "PORT": str(imap_port),
            "USERNAME": username,
            "PASSWORD": PASSWORD,
            "BOGOFILTER": shlex.join(self.bogofilter.command),
        }
        with tempfile.TemporaryDirectory() as fetched:
            command = ["imapfilter", "-c", self.folder / "config.lua"]
            return timed(command, env=environment, cwd=fetched)


@contextmanager
def isbg(folder):
    """Yields a function that times one run over a user's inbox.

    Its spamd is private, makes no network tests and listens on loopback only.
    """
    port = str(free_port())
    tools = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
    spamd = subprocess.Popen(
        [
            *(shutil.which("spamd", path=tools), "--local", "--nouser-config", "--syslog=null"),
            *(f"--listen=127.0.0.1:{port}", *["--username=nobody"] * (os.getuid() == 0)),
        ],
        stderr=subprocess.DEVNULL,
    )
    # isbg has no option for spamd's port.
    client = folder / "spamc"
    client.write_text(f'#!/bin/sh\nexec {shutil.which("spamc")} -d 127.0.0.1 -p {port} "$@"\n')
    client.chmod(0o755)
    environment = {
        "PATH": f"{folder}{os.pathsep}{os.defpath}",
        "HOME": str(folder),
        "LANG": "C.UTF-8",
    }

    def run(imap_port, username, *options):
        server = ["--imaphost=127.0.0.1", f"--imapport={imap_port}", "--nossl"]
        login = [f"--imapuser={username}", f"--imappasswd={PASSWORD}"]
        work = [
            "--spamc",
            "--spaminbox=Junk",
            "--delete",
            "--expunge",
            "--partialrun=0",
        ]
        return timed([shutil.which("isbg"), *server, *login, *work, *options], env=environment)

    try:
        eventually(lambda: subprocess.run([client, "-K"], capture_output=True).returncode == 0, 60)
        yield run
    finally:
        spamd.terminate()
        spamd.wait()
