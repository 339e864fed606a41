"""The daemon's session, which stays small by leaving all that is heavy to short-lived children."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from msgspec.structs import asdict

from imapspam.config import CREDENTIAL_KEYS, Account, Filter
from imapspam.credentials import Credential, read_credential
from imapspam.errors import ImapspamError
from imapspam.imap.mailbox import Fetched, Mailbox
from imapspam.running.child import Lent, in_child
from imapspam.running.session import Session, expecting_anything, passing
from imapspam.sync.desk import WorkAhead
from imapspam.sync.report import Progress, Report, no_progress
from imapspam.sync.rounds import Pass

_Result = TypeVar("_Result")


class _GlancingMailbox(Mailbox):
    """Stops a pass before it fetches any mail, which the child would only fetch again."""

    def headers(self, uids: Iterable[int]) -> Iterator[Fetched]:
        if list(uids):
            raise WorkAhead
        return iter(())


class LeanSession(Session):
    """Python never unloads numpy or the Chinese dictionaries, so this never loads them."""

    def credential(self, account: Account) -> Credential:
        uses_keyring = not any(getattr(account, key) for key in CREDENTIAL_KEYS)
        if uses_keyring or account.oauth:  # both need large libraries
            return in_child(read_credential, account)
        return read_credential(account)

    def do_heavy_work(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        return in_child(work, *arguments)

    def _daemon_period(self) -> float:
        return self.config.poll_seconds

    def _make_pass(self, report: Report, progress: Progress) -> None:
        """A pass that finds mail to read starts again in a child, over the same connection."""
        account, settings = self.account, self.config.filter
        try:
            with passing(self.path) as database:
                connection = self._connected(database)
                mailbox = _GlancingMailbox(connection)
                Pass(mailbox, database, account, settings, report, progress).run(light=True)
        except WorkAhead:
            finished, error = in_child(
                _full_pass, Lent(0), self.path, account, settings, report, lend=Mailbox(connection)
            )
            for name, value in asdict(finished).items():
                setattr(report, name, value)
            if error:
                raise error from None


def _full_pass(
    mailbox: Mailbox, path: Path, account: Account, settings: Filter, report: Report
) -> tuple[Report, ImapspamError | None]:
    """Runs in the child, which takes the lock itself since it may outlive a killed daemon."""
    try:
        with expecting_anything(), passing(path) as database:
            Pass(mailbox, database, account, settings, report, no_progress).run()
    except ImapspamError as error:
        return report, error
    return report, None
