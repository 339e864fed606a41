"""`export`: the model's counts as text."""

import sys

import click

from imapspam.cli.selection import Selection
from imapspam.store.database import open_database


@click.command()
@click.pass_obj
def export(selection: Selection) -> None:
    """Print the counts as sorted text."""
    from imapspam.store.export import export_lines
    from imapspam.store.lessons import Lessons

    with (
        open_database(selection.database(), "read") as database,
        database.transaction("DEFERRED"),
    ):
        text = "\n".join([*export_lines(Lessons(database)), ""])
    sys.stdout.buffer.write(text.encode())
