"""pymap, in memory, on loopback."""

import asyncio
import secrets
import threading
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import NamedTuple

from proxyprotocol.sock import SocketInfoLocal
from pymap.backend.dict import DictBackend
from pymap.imap import IMAPServer
from pysasl.hashing import Cleartext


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
