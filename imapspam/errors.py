"""Failures that the user can act on. Each message is one line with the cause and the remedy."""


class ImapspamError(Exception):
    exit_status = 1

    @property
    def message(self) -> str:
        """The text that the error was made with. Unlike `str`, this keeps it translatable."""
        text: str = self.args[0]
        return text


class UsageError(ImapspamError):
    """A mistake in the command line or the config."""

    exit_status = 2


class CredentialError(ImapspamError):
    """The secret could not be read or stored."""


class StoreError(ImapspamError):
    """The database could not be read or written."""


class BusyError(ImapspamError):
    """Another process is working on the account."""


class ServerError(ImapspamError):
    """The server could not be reached, or refused a command."""


class LoginRefusedError(ServerError):
    """The server rejected the credential, so trying it again soon would only get us blocked."""


class ConnectionLostError(ServerError):
    """The connection is closed, so the pass cannot go on with another folder either."""
