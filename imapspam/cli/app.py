"""The command table, and the one place where failures become an exit status."""

from importlib import import_module
from pathlib import Path

import click

from imapspam import __version__
from imapspam.cli.output import complain
from imapspam.cli.selection import PATH, Selection
from imapspam.errors import ImapspamError

# Each command's module, in the order of the help.
COMMANDS = {
    "init": "init",
    "login": "login",
    "run": "run",
    "status": "state",
    "review": "corrections",
    "explain": "explain",
    "undo": "corrections",
    "sweep": "corrections",
    "doctor": "doctor",
    "service": "service",
    "export": "state",
    "backup": "state",
    "restore": "state",
    "train": "files",
    "classify": "files",
    "tokens": "files",
    "evaluate": "evaluate",
    "demo": "demo",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            import_module(f"imapspam.cli.{COMMANDS[cmd_name]}"), cmd_name
        )
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--config", type=PATH, metavar="FILE", envvar="IMAPSPAM_CONFIG", help="The config file."
)
@click.option("--account", metavar="NAME", help="Use only this account.")
@click.version_option(__version__, message="imapspam %(version)s")
@click.pass_context
def app(context: click.Context, config: Path | None, account: str | None) -> None:
    """A spam filter for your IMAP mailbox. It learns from what you drag into or out of Junk.

    New here? Run `imapspam init`.
    """
    context.obj = Selection(config, account)


def invoke(arguments: list[str]) -> int:
    try:
        return int(app.main(arguments, prog_name="imapspam", standalone_mode=False) or 0)
    except ImapspamError as error:
        complain(error.message)
        return error.exit_status
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "imapspam"
        complain(f"{' '.join(error.format_message().split()).rstrip('.')}; see `{command} --help`")
        return 2
    except click.Abort:
        complain("cancelled")
        return 1
    except OSError as error:
        place = error.filename or "the output"
        complain(f"cannot use {place}: {error.strerror}; check the path and the disk")
        return 1
