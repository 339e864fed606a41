"""`demo`: watch the filter work on a mailbox that exists only in memory."""

from importlib.util import find_spec

import click

from imapspam.cli.output import paragraph
from imapspam.errors import UsageError
from imapspam.language import Phrase


@click.command()
def demo() -> None:
    """Watch the filter work on a throwaway mailbox."""
    if not find_spec("pymap"):
        raise UsageError(Phrase("the demo needs pymap; install imapspam with its extra `demo`"))
    from imapspam.demo import play

    play(paragraph)
