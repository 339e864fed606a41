"""Sends the commands of one pass: pipelined where the server bears it, and outliving a hang-up.

A caller that can foresee its next questions asks them ahead, in one write, and then takes its steps
as usual. The replies are handed out in the order in which the server gave them, and all that are
left are dropped as soon as anything else has to be sent. So each step learns just what it could
have learned by asking for itself, and a wrong forecast costs only time.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from imapspam.errors import ConnectionLostError, ServerError
from imapspam.imap.commands import opening
from imapspam.imap.connection import Connection
from imapspam.imap.descriptions import FolderView, allows_keywords, parse_opening
from imapspam.imap.folders import display_name
from imapspam.imap.wire import Reply, responses_of, unquoted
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


class _Answer(NamedTuple):
    """The reply to a question that was asked ahead."""

    question: str
    folder: OpenFolder | None  # that it was asked in, unless that does not matter
    reply: Reply


class Dialogue:
    def __init__(self, connection: Connection, may_pipeline: bool = True) -> None:
        self.connection = connection
        self.folder: OpenFolder | None = None  # that the caller has opened
        self.lost_a_pipeline = False  # to a hang-up or a stall
        self._servers_folder: OpenFolder | None = None  # asking ahead may have opened another
        self._answers: list[_Answer] = []
        self._may_pipeline = may_pipeline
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
        replies = list(self._take_answers(commands))
        failed_download: Reply | None = None
        for group in _pipelines(commands[len(replies) :]):
            self._prepare_to_send(group)
            pipelined = iter(self._send_together(group))
            for command in group:
                reply = next(pipelined, None)
                if not reply and failed_download and _is_download(command):
                    reply = failed_download._replace(responses=())  # each try could cost a login
                reply = reply or self._send_alone(command)
                if command.startswith(_OPENS_A_FOLDER):
                    self.folder = self._servers_folder = _opened(command, reply)
                elif _is_download(command) and not reply.ok:
                    failed_download = reply
                replies.append(reply)
        return replies

    def ask_ahead(self, questions: Sequence[str]) -> None:
        """Gets the replies that the next calls of `send` will want. None may change any mail.

        Nothing is kept from the first failure on, since what follows may be of the wrong folder.
        """
        if len(questions) < 2 or not self._may_pipeline or self._find(questions[0]) is not None:
            return
        questions = next(_pipelines(questions))
        self._prepare_to_send(questions)
        try:
            replies = self._exchange_pipeline(questions)
        except ConnectionLostError as error:
            self._reconnect(error)
            return
        # A wrong guess can earn one BAD, but a server that refuses pipelines gives nothing else.
        self._may_pipeline = any(reply.status != "BAD" for reply in replies[1:])
        has_failed = False
        for question, reply in zip(questions, _shared(questions, replies), strict=True):
            folder = self._servers_folder if _needs_a_folder(question) else None
            if question.startswith(_OPENS_A_FOLDER):
                self._servers_folder = _opened(question, reply)
                has_failed |= not self._servers_folder
            has_failed |= not reply.ok
            if not has_failed:
                self._answers.append(_Answer(question, folder, reply))

    def forget_answers(self) -> None:
        self._answers = []

    def change(self, commands: Sequence[str]) -> list[Reply]:
        """Sends changes together, and none that may have been made twice. A hang-up is raised."""
        self._prepare_to_send(commands)
        if len(commands) == 1 or not self._may_pipeline:
            return list(map(self._send_alone, commands))
        replies = self._exchange_pipeline(commands, is_patient=True)
        return [
            self._send_alone(command) if reply.status == "BAD" else reply
            for command, reply in zip(commands, replies, strict=True)
        ]

    def _find(self, question: str) -> int | None:
        """Returns the place of a question's answer among those that are kept."""
        wanted = question, self.folder if _needs_a_folder(question) else None
        places = (
            n for n, kept in enumerate(self._answers) if (kept.question, kept.folder) == wanted
        )
        return next(places, None)

    def _take_answers(self, commands: Sequence[str]) -> Iterator[Reply]:
        """Yields the replies to as many of the first commands as were asked ahead."""
        for command in commands:
            if (place := self._find(command)) is None:
                return
            reply = self._answers[place].reply
            del self._answers[: place + 1]
            if command.startswith(_OPENS_A_FOLDER):
                self.folder = _opened(command, reply)
            yield reply

    def _prepare_to_send(self, commands: Sequence[str]) -> None:
        self.forget_answers()
        for command in commands:
            if command.startswith(_OPENS_A_FOLDER):
                return
            if _needs_a_folder(command) and self._servers_folder != self.folder:
                self._reopen_folder()

    def _exchange_pipeline(self, commands: Sequence[str], is_patient: bool = False) -> list[Reply]:
        try:
            if is_patient:
                return self.connection.exchange(commands)
            with self.connection.impatient():  # some servers discard all but the first command
                return self.connection.exchange(commands)
        except ConnectionLostError:
            self._may_pipeline, self.lost_a_pipeline = False, True
            raise

    def _send_together(self, commands: list[str]) -> list[Reply]:
        """Returns no replies if the commands have to be sent one at a time."""
        if len(commands) == 1 or not self._may_pipeline:
            return []
        try:
            replies = self._exchange_pipeline(commands)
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
        self._servers_folder = self.folder

    def _give_up(self, cause: str) -> ConnectionLostError:
        self.connection.close()
        return ConnectionLostError(
            Phrase(
                "the connection to {host} keeps breaking ({cause}); check the network",
                host=self.connection.account.host,
                cause=cause,
            )
        )


def _needs_a_folder(command: str) -> bool:
    return command.startswith(("UID ", "FETCH "))


def _shared(questions: Sequence[str], replies: Sequence[Reply]) -> Iterator[Reply]:
    """Gives each reply all the responses between two openings, since a server may mix those."""
    pairs = zip(questions, replies, strict=True)
    for is_opening, group in groupby(pairs, key=lambda pair: pair[0].startswith(_OPENS_A_FOLDER)):
        together = [reply for _, reply in group]
        responses = responses_of(together)
        for reply in together:
            yield reply if is_opening else reply._replace(responses=responses)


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
