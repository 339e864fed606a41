"""The real filter against pymap, an IMAP server that runs in memory and on loopback.

We play the user and the mail carrier. Every outcome that is told is read back from the server.
"""

import asyncio
import secrets
import socket
import threading
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from imapclient import IMAPClient
from proxyprotocol.sock import SocketInfoLocal
from pymap.backend.dict import DictBackend
from pymap.imap import IMAPServer
from pysasl.hashing import Cleartext

from imapspam import config, private
from imapspam.demo import samples
from imapspam.demo.samples import Sample
from imapspam.language import Phrase
from imapspam.running.session import Session
from imapspam.sync.report import Report
from imapspam.text.envelope import read_envelope


def play(tell: Callable[[str], None]) -> None:
    with TemporaryDirectory(prefix="imapspam-demo-") as folder, embedded_server() as server:
        private.write_text(Path(folder, "password"), server.password)
        account = {"username": server.username, "host": "127.0.0.1", "port": server.port}
        settings = config.from_settings(
            {
                "state_dir": ".",
                "accounts": [{**account, "security": "none", "password_file": "password"}],
            },
            Path(folder, "config.toml"),
        )
        with (
            IMAPClient("127.0.0.1", server.port, ssl=False, timeout=30) as client,
            Session(settings, settings.accounts[0]) as session,
        ):
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.login(server.username, server.password)
            _Story(client, session, tell).tell_all()


class _Story:
    def __init__(self, client: Any, session: Session, tell: Callable[[str], None]) -> None:
        self._client, self._session, self._tell = client, session, tell

    def tell_all(self) -> None:
        self._tell(Phrase("1. The first run learns from the mailbox as it is."))
        self._client.create_folder("Junk")
        for folder, kinds in (("INBOX", samples.GOOD), ("Junk", samples.SPAM)):
            for sample in samples.mixed(kinds):
                self._client.append(folder, sample.as_bytes(), [b"\\Seen"])
        self._pass()
        self._tell(Phrase("2. New mail arrives."))
        self._deliver(*samples.NEW_MAIL)
        self._tell(Phrase("3. A new kind of spam arrives, and you drag it into Junk."))
        [missed] = self._deliver(samples.UNFAMILIAR_SPAM)
        self._drag(missed, "INBOX", "Junk")
        self._tell(Phrase("4. Another of that kind arrives."))
        self._deliver(samples.MORE_OF_THAT_KIND)
        self._tell(Phrase("5. An offer that you wanted arrives, and you drag it out of Junk."))
        [offer] = self._deliver(samples.WANTED_OFFER)
        self._drag(offer, "Junk", "INBOX")
        self._pass()
        self._tell_place(offer, samples.WANTED_OFFER.subject)

    def _pass(self) -> Report:
        report = Report()
        self._session.run(report)
        labels = [lesson.label for lesson, _ in report.learned]
        if labels:
            spam, good = labels.count("spam"), labels.count("ham")
            self._tell(Phrase("   learned {spam} spam and {good} good", spam=spam, good=good))
        return report

    def _deliver(self, *mail: Sample) -> list[str]:
        identities = []
        for raw in map(Sample.as_bytes, mail):
            self._client.append("INBOX", raw)
            identities.append(read_envelope(raw).identity)
        judged = self._pass().judged
        for identity in identities:
            record = judged[identity]
            self._tell_place(identity, f"{record.subject} ({record.score:+.2f})")
        return identities

    def _tell_place(self, identity: str, message: str) -> None:
        if self._find(identity, "Junk"):
            self._tell(Phrase("   moved to Junk     {message}", message=message))
        else:
            self._tell(Phrase("   left in the inbox {message}", message=message))

    def _drag(self, identity: str, source: str, target: str) -> None:
        if uids := self._find(identity, source):
            self._client.move(uids, target)
        self._pass()

    def _find(self, identity: str, folder: str) -> list[int]:
        self._client.select_folder(folder)
        rows = self._client.fetch(self._client.search(), ["BODY.PEEK[HEADER]"])
        return [
            uid
            for uid, row in rows.items()
            if read_envelope(row[b"BODY[HEADER]"]).identity == identity
        ]


class Server(NamedTuple):
    port: int
    username: str
    password: str


@contextmanager
def embedded_server() -> Iterator[Server]:
    started: Future[tuple[Server, asyncio.AbstractEventLoop, asyncio.Event]] = Future()

    async def serve() -> None:
        username, password = "me@example.com", secrets.token_hex()
        arguments = Namespace(
            **dict.fromkeys(("host", "cert", "key", "proxy_protocol", "passlib_cfg")),
            **dict.fromkeys(("debug", "tls", "demo_data"), False),
            port=0,
            demo_user=username,
            demo_password=password,
        )
        # The password is random and lives for seconds; hashing it would only slow each login.
        backend, config = await DictBackend.init(arguments, hash_context=Cleartext())
        config.apply_context()
        imap, sessions = IMAPServer(backend.login, config), set()

        async def handler(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            sessions.add(asyncio.current_task())  # the loop alone would let it be collected
            with suppress(asyncio.CancelledError):
                await imap(reader, writer, SocketInfoLocal(writer))

        listener, stop = await asyncio.start_server(handler, "127.0.0.1", 0), asyncio.Event()
        server = Server(listener.sockets[0].getsockname()[1], username, password)
        started.set_result((server, asyncio.get_running_loop(), stop))
        await stop.wait()
        listener.close()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
    thread.start()
    server, loop, stop = started.result(timeout=30)
    try:
        yield server
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()
