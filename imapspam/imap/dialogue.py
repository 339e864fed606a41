"""The commands of one pass: pipelined where the server bears it, and outliving a hang-up."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from imapspam.errors import ConnectionLostError, ServerError
from imapspam.imap.connection import Connection
from imapspam.imap.descriptions import FolderView, allows_keywords, parse_opening
from imapspam.imap.folders import display_name
from imapspam.imap.wire import Reply, Response, quoted
from imapspam.language import Phrase

# This much fits the network's buffers even while the server is busy answering and not reading,
# so neither side can be left waiting for the other.
PIPELINE_BYTES = 32 << 10
# Providers throttle logins. A stall counts for several, since it also holds the pass up.
MAX_RECONNECTIONS, COST_OF_A_STALL = 12, 3
MAX_FAILED_PIPELINES = 3  # one may be chance, so the next pass tries again
HUNG_UP = "HUNG UP"  # the status of a command that the connection did not survive


class OpenFolder(NamedTuple):
    name: str
    writable: bool
    view: FolderView
    keeps_keywords: bool


class Dialogue:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.folder: OpenFolder | None = None
        self._reconnections = 0
        self._hopeless: dict[str, Reply] = {}  # commands that broke the connection twice running
        self._may_pipeline = connection.failed_pipelines < MAX_FAILED_PIPELINES

    @property
    def folder_name(self) -> str:
        """The open folder's name, for the user to read."""
        return display_name(self.folder.name) if self.folder else ""

    @property
    def is_worn_out(self) -> bool:
        """Whether this pass should risk no further hang-up."""
        return self._reconnections >= MAX_RECONNECTIONS

    def ask(self, command: str) -> tuple[Reply, list[Response]]:
        """Sends one command. A hang-up is raised, so this suits commands that change things."""
        received: list[Response] = []
        [reply] = self.connection.exchange([command], received)
        return reply, received

    def attempt(self, command: str) -> tuple[Reply, list[Response]]:
        """Sends a command that only reads. After a hang-up it reconnects and returns what came."""
        received: list[Response] = []
        try:
            [reply] = self.connection.exchange([command], received)
        except ConnectionLostError as error:
            self._recover(error)
            reply = Reply(HUNG_UP, str(error.__cause__))
        return reply, received

    def insist(self, command: str) -> tuple[Reply, list[Response]]:
        """Like `attempt`, but tries again after one hang-up, which may have been chance."""
        if command in self._hopeless:
            return self._hopeless[command], []
        reply, received = self.attempt(command)
        if reply.status == HUNG_UP:
            reply, received = self.attempt(command)
        if reply.status == HUNG_UP:
            if self.is_worn_out:
                raise self._give_up(reply.words)
            self._hopeless[command] = reply
        return reply, received

    def ask_all(self, commands: Sequence[str]) -> tuple[list[Reply], list[Response]]:
        """Sends commands that only read, in as few round trips as the server allows."""
        replies: list[Reply] = []
        received: list[Response] = []
        for group in _pipelines(commands):
            answered = self._pipeline(group, received)
            for command in group:
                reply = answered.get(command)
                if not reply or reply.status == "BAD":
                    reply, responses = self.insist(command)
                    received += responses
                    if reply.ok and command in answered:
                        self._stop_pipelining()
                replies.append(reply)
        return replies, received

    def attempt_all(self, commands: Sequence[str]) -> list[Response]:
        """Like `ask_all`, but repeats nothing, and stops at the first sign of trouble."""
        received: list[Response] = []
        for group in _pipelines(commands) if self._may_pipeline else ([c] for c in commands):
            if len(group) > 1:
                replies = list(self._pipeline(group, received).values())
            else:
                reply, responses = self.attempt(group[0])
                replies = [reply]
                received += responses
            if not replies or not all(reply.ok for reply in replies):
                break
        return received

    def open(self, name: str, writable: bool) -> FolderView:
        self.folder = None
        reply, received = self.insist(_opening(name, writable))
        view = parse_opening(received)
        if not reply.ok or not view or (writable and "[READ-ONLY]" in reply.words.upper()):
            raise ServerError(
                Phrase(
                    "{host} would not open the folder {folder} ({answer}); it will be tried again",
                    host=self.connection.account.host,
                    folder=display_name(name),
                    answer=reply.words,
                )
            )
        self.folder = OpenFolder(name, writable, view, writable and allows_keywords(received))
        return view

    def _pipeline(self, commands: list[str], received: list[Response]) -> dict[str, Reply]:
        """Returns each command's reply, or nothing if they have to be sent one at a time."""
        if len(commands) == 1 or not self._may_pipeline:
            return {}
        try:
            with self.connection.impatient():  # some servers discard all but the first command
                replies = self.connection.exchange(commands, received)
        except ConnectionLostError as error:
            self._stop_pipelining()
            self._recover(error)
            return {}
        return dict(zip(commands, replies, strict=True))

    def _stop_pipelining(self) -> None:
        self.connection.failed_pipelines += self._may_pipeline
        self._may_pipeline = False

    def _recover(self, error: ConnectionLostError) -> None:
        """Reconnects, and reopens the folder. Raises `error` if we cannot carry on as before."""
        stalled = isinstance(error.__cause__, TimeoutError)
        self._reconnections += COST_OF_A_STALL if stalled else 1
        try:
            self.connection.reconnect()
        except ServerError:  # the next pass signs in afresh, and says what is wrong
            raise error from error.__cause__
        if self.folder:
            reply, received = self.ask(_opening(self.folder.name, self.folder.writable))
            view = parse_opening(received)
            if not reply.ok or not view or view.validity != self.folder.view.validity:
                self.connection.close()  # the UIDs in hand may now name other messages
                raise error

    def _give_up(self, cause: str) -> ConnectionLostError:
        self.connection.close()
        return ConnectionLostError(
            Phrase(
                "the connection to {host} keeps breaking ({cause}); check the network",
                host=self.connection.account.host,
                cause=cause,
            )
        )


def _opening(name: str, writable: bool) -> str:
    return f"{'SELECT' if writable else 'EXAMINE'} {quoted(name)}"


def _pipelines(commands: Sequence[str]) -> Iterator[list[str]]:
    group: list[str] = []
    length = 0
    for command in commands:
        if length > PIPELINE_BYTES:
            yield group
            group, length = [], 0
        group.append(command)
        length += len(command)
    if group:
        yield group
