"""Sends the commands of one pass: pipelined where the server bears it, and outliving a hang-up."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from imapspam.errors import ConnectionLostError, ServerError
from imapspam.imap.connection import Connection
from imapspam.imap.descriptions import FolderView, allows_keywords, parse_opening
from imapspam.imap.folders import display_name
from imapspam.imap.wire import Reply, quoted, unquoted
from imapspam.language import Phrase

# This much fits the network's buffers even while the server is busy answering and not reading,
# so neither side can be left waiting for the other.
PIPELINE_BYTES = 32 << 10
# Providers throttle logins. A stall counts for several, since it also holds the pass up.
MAX_RECONNECTIONS, COST_OF_A_STALL = 12, 3
HUNG_UP = "HUNG UP"  # the status of a command that the connection did not survive

_OPENS_A_FOLDER = ("SELECT ", "EXAMINE ")
_DESCRIBES_FOLDERS = (*_OPENS_A_FOLDER, "LIST ", "XLIST ", "NAMESPACE", "STATUS ")


class OpenFolder(NamedTuple):
    name: str
    writable: bool
    view: FolderView
    keeps_keywords: bool


class Dialogue:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.folder: OpenFolder | None = None
        self._may_pipeline = True
        self._reconnections = 0
        self._hopeless: dict[str, Reply] = {}  # commands that broke the connection twice running

    @property
    def folder_name(self) -> str:
        """The open folder's name, for the user to read."""
        return display_name(self.folder.name) if self.folder else ""

    @property
    def is_worn_out(self) -> bool:
        """Whether this pass should risk no further hang-up."""
        return self._reconnections >= MAX_RECONNECTIONS

    def send(self, commands: Sequence[str]) -> list[Reply]:
        """Returns the reply to each command, in as few round trips as the server allows.

        If a pipeline fails, all its commands are sent again one at a time, as is everything
        after them. A command runs whatever the reply to the one before it was, so a change
        that depends on that reply, or on the UIDVALIDITY in it, belongs in a later call.
        """
        replies: list[Reply] = []
        failed_download: Reply | None = None
        for group in _pipelines(commands):
            pipelined = iter(self._send_together(group))
            for command in group:
                reply = next(pipelined, None)
                if not reply and failed_download and _is_download(command):
                    reply = failed_download._replace(responses=())  # each try could cost a login
                reply = reply or self._send_alone(command)
                if command.startswith(_OPENS_A_FOLDER):
                    self.folder = _opened(command, reply)
                elif _is_download(command) and not reply.ok:
                    failed_download = reply
                replies.append(reply)
        return replies

    def _send_together(self, commands: list[str]) -> list[Reply]:
        """Returns no replies if the commands have to be sent one at a time."""
        if len(commands) == 1 or not self._may_pipeline:
            return []
        try:
            with self.connection.impatient():  # some servers discard all but the first command
                replies = self.connection.exchange(commands)
        except ConnectionLostError as error:
            self._reconnect(error)
        else:
            if all(reply.status != "BAD" for reply in replies):
                return replies
            if any(command.startswith(_OPENS_A_FOLDER) for command in commands):
                self._reopen_folder()
        self._may_pipeline = False
        return []

    def _send_alone(self, command: str) -> Reply:
        """Sends one command. What a hang-up means depends on what the command is for.

        A question about folders is asked once more, since the hang-up may have been chance. A
        download returns what has come, so that the caller can find the message to blame. Any
        other command ends the pass: it may have changed mail, or its silence would look as if
        mail had gone.
        """
        if command.startswith(_OPENS_A_FOLDER):
            self.folder = None  # there is then none to reopen after a hang-up
        if command in self._hopeless:
            return self._hopeless[command]
        is_question = command.startswith(_DESCRIBES_FOLDERS)
        for _ in range(2 if is_question else 1):
            try:
                return self.connection.exchange([command])[0]
            except ConnectionLostError as error:
                if not (is_question or _is_download(command)):
                    raise
                reply = Reply(HUNG_UP, str(error.__cause__), self.connection.channel.unclaimed)
                self._reconnect(error)
        if is_question:
            if self.is_worn_out:
                raise self._give_up(reply.words)
            self._hopeless[command] = reply
        return reply

    def _reconnect(self, error: ConnectionLostError) -> None:
        """Carries on in the same folder on a new connection, or raises `error`."""
        stalled = isinstance(error.__cause__, TimeoutError)
        self._reconnections += COST_OF_A_STALL if stalled else 1
        try:
            self.connection.reconnect()
        except ServerError:  # the next pass signs in afresh, and says what is wrong
            raise error from error.__cause__
        self._reopen_folder()

    def _reopen_folder(self) -> None:
        if self.folder:
            command = opening(self.folder.name, self.folder.writable)
            [reply] = self.connection.exchange([command])
            again = _opened(command, reply)
            # Under another UIDVALIDITY, the UIDs in hand would name other messages.
            if not again or again.view.validity != self.folder.view.validity:
                raise self._give_up(reply.words)

    def _give_up(self, cause: str) -> ConnectionLostError:
        self.connection.close()
        return ConnectionLostError(
            Phrase(
                "the connection to {host} keeps breaking ({cause}); check the network",
                host=self.connection.account.host,
                cause=cause,
            )
        )


def opening(folder: str, writable: bool) -> str:
    """Returns the command that opens a folder."""
    return f"{'SELECT' if writable else 'EXAMINE'} {quoted(folder)}"


def _opened(command: str, reply: Reply) -> OpenFolder | None:
    verb, _, name = command.partition(" ")
    view, writable = parse_opening(reply.responses), verb == "SELECT"
    if not reply.ok or not view or (writable and "[READ-ONLY]" in reply.words.upper()):
        return None
    keeps_keywords = writable and allows_keywords(reply.responses)
    return OpenFolder(unquoted(name.encode()).decode(), writable, view, keeps_keywords)


def _is_download(command: str) -> bool:
    return command.startswith("UID FETCH ") and "BODY" in command


def _pipelines(commands: Sequence[str]) -> Iterator[list[str]]:
    """Groups the commands. A COPY stays alone, because sending it again would duplicate mail."""
    group: list[str] = []
    length = 0
    for command in commands:
        is_copy = command.startswith("UID COPY ")
        if group and (is_copy or length > PIPELINE_BYTES or group[0].startswith("UID COPY ")):
            yield group
            group, length = [], 0
        group.append(command)
        length += len(command)
    if group:
        yield group
