"""The command table, and the one place where failures become an exit status."""

from pathlib import Path
from typing import Annotated

import typer

from imapspam import __version__
from imapspam.cli import corrections, demo, doctor, explain, files, init, login, run, service, state
from imapspam.cli.output import complain, say
from imapspam.cli.selection import Selection
from imapspam.errors import ImapspamError

app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they print local variables, which may be secrets
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(init.init, login.login, run.run, state.status, corrections.review, explain.explain),
    *(corrections.undo, corrections.sweep, doctor.doctor, service.service),
    *(state.export, state.backup, state.restore),
    *(files.train, files.classify, files.tokens, files.evaluate, demo.demo),
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def options(
    context: typer.Context,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", envvar="IMAPSPAM_CONFIG", help="The config file.")
    ] = None,
    account: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use only this account.")
    ] = None,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """A spam filter for your IMAP mailbox. It learns from what you drag into or out of Junk.

    New here? Run `imapspam init`.
    """
    if version:
        say(f"imapspam {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
        raise typer.Exit(2)
    context.obj = Selection(config, account)


def invoke(arguments: list[str]) -> int:
    try:
        return int(app(arguments, prog_name="imapspam", standalone_mode=False) or 0)
    except ImapspamError as error:
        complain(str(error))
        return error.exit_status
    except typer.Abort:
        complain("cancelled")
        return 1
    except typer.TyperException as error:
        message = getattr(error, "format_message", error.__str__)()
        complain(f"{' '.join(message.split()).rstrip('.')}; see `imapspam --help`")
        return 2
    except OSError as error:
        complain(
            f"cannot use {error.filename or 'the output'}: {error.strerror}; check the "
            "path and the disk"
        )
        return 1
