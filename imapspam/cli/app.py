"""The command table, and the one place where failures become an exit status."""

from importlib import import_module
from pathlib import Path

import click

from imapspam import __version__
from imapspam.cli.logs import DEBUG_OPTION, LOGGER, stop_debugging
from imapspam.cli.output import complain
from imapspam.cli.selection import PATH, Selection
from imapspam.errors import ImapspamError, UsageError
from imapspam.language import Phrase, translated, wants_chinese

SUMMARY_CHARACTERS = 100  # enough for a whole sentence, which is wrapped and not cut

# Each command's module, under its heading and in the order of the help.
SECTIONS = {
    Phrase("Everyday commands"): {
        "init": "init",
        "run": "run",
        "status": "status",
        "review": "corrections",
        "explain": "explain",
        "undo": "corrections",
        "sweep": "corrections",
        "allow": "lists",
        "block": "lists",
        "senders": "senders",
        "report": "report",
    },
    Phrase("Setup and upkeep"): {
        "service": "service",
        "login": "login",
        "doctor": "doctor",
        "backup": "backups",
        "restore": "backups",
        "demo": "demo",
    },
    Phrase("Research tools"): {
        "train": "files",
        "classify": "files",
        "tokens": "files",
        "evaluate": "evaluate",
        "export": "backups",
    },
}
COMMANDS = {name: module for section in SECTIONS.values() for name, module in section.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_width = max(map(len, COMMANDS))
        for heading, names in SECTIONS.items():
            with formatter.section(translated(heading)):
                formatter.write_dl([(name.ljust(name_width), _summary(name)) for name in names])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None


def _command(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"imapspam.cli.{COMMANDS[name]}"), name)
    if DEBUG_OPTION not in command.params:
        command.params.append(DEBUG_OPTION)
    return _in_users_language(command)


def _summary(name: str) -> str:
    return _command(name).get_short_help_str(SUMMARY_CHARACTERS)


def _in_users_language(command: click.Command) -> click.Command:
    if not wants_chinese():
        return command
    from imapspam.cli.help import translate_click, with_translated_help

    translate_click()
    return with_translated_help(command)


@click.group(
    cls=_LazyGroup, params=[DEBUG_OPTION], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option(
    "--config", type=PATH, metavar="FILE", envvar="IMAPSPAM_CONFIG", help="The config file."
)
@click.option("--account", metavar="NAME", help="Use only this account.")
@click.version_option(
    __version__, message="imapspam %(version)s", help="Show the version and exit."
)
@click.pass_context
def app(context: click.Context, config: Path | None, account: str | None) -> None:
    """A spam filter for your IMAP mailbox. It learns from what you drag into or out of Junk.

    New here? Run `imapspam init`.
    """
    context.obj = Selection(config, account)


def invoke(arguments: list[str]) -> int:
    try:
        program = _in_users_language(app)
        return int(program.main(arguments, prog_name="imapspam", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return UsageError.exit_status
    except Exception as error:
        LOGGER.debug("the command failed", exc_info=True)
        failure = _as_failure(error)
        complain(failure.message)
        return failure.exit_status
    finally:
        stop_debugging()


def _as_failure(error: Exception) -> ImapspamError:
    if isinstance(error, ImapspamError):
        return error
    if isinstance(error, click.UsageError):
        return UsageError(
            Phrase(
                "{mistake}; see `{command} --help`",
                mistake=" ".join(error.format_message().split()).rstrip(".。"),
                command=error.ctx.command_path if error.ctx else "imapspam",
            )
        )
    if isinstance(error, click.Abort):
        return ImapspamError(Phrase("cancelled"))
    if isinstance(error, OSError) and error.strerror:
        return ImapspamError(
            Phrase(
                "cannot use {place}: {cause}; check the path and the disk",
                place=error.filename or Phrase("the output"),
                cause=error.strerror,
            )
        )
    return ImapspamError(
        Phrase(
            "unexpected {kind}; run the command again with --debug, and report what it prints",
            kind=type(error).__name__,
        )
    )
