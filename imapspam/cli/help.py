"""Help, and click's own words, in Chinese. An English run never loads this."""

import gettext
import inspect
import os
from collections.abc import Iterable
from copy import copy

import click

from imapspam.display import padded, width_of, wrapped
from imapspam.language import CATALOGUES, Phrase, look_up, translated


def translate_click() -> None:
    """click asks gettext's default domain, which finds the language only in the environment."""
    gettext.bindtextdomain("click", CATALOGUES)
    gettext.textdomain("click")
    if not gettext.find("click", CATALOGUES):  # as on Windows
        os.environ["LANGUAGE"] = "zh_CN"


def with_translated_help(original: click.Command) -> click.Command:
    command = copy(original)
    command.context_class = _Context
    command.help = look_up(inspect.cleandoc(original.help or ""))
    command.short_help = command.help.partition("\n")[0]
    command.epilog = original.epilog and translated(original.epilog)
    command.options_metavar = translated(Phrase("[OPTIONS]"))
    if isinstance(command, click.Group):
        command.subcommand_metavar = translated(Phrase("COMMAND [ARGS]..."))
    command.params = [copy(parameter) for parameter in original.params]
    click.help_option("-h", "--help", help="Show this message and exit.")(command)
    for parameter in command.params:
        if isinstance(parameter, click.Option) and parameter.help:
            parameter.help = look_up(parameter.help)
    return command


class _Formatter(click.HelpFormatter):
    """click counts characters and breaks only at spaces, so its Chinese lines would overflow."""

    def write_text(self, text: str) -> None:
        indent = " " * self.current_indent
        for line in text.split("\n"):
            self._write_wrapped(indent + line, indent)

    def write_dl(
        self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2
    ) -> None:
        """Writes options or commands beside their help. One that is too long gets its own line."""
        terms = [(" " * self.current_indent + term, text) for term, text in rows]
        widest = max(width_of(term) for term, _ in terms)
        column = min(widest, self.current_indent + col_max) + col_spacing
        for term, text in terms:
            if text and width_of(term) + col_spacing > column:
                self.write(f"{term}\n")
                term = ""
            self._write_wrapped(padded(term, column) + text, " " * column)

    def _write_wrapped(self, text: str, indent: str) -> None:
        self.write("".join(f"{line}\n" for line in wrapped(text, self.width, indent)))


class _Context(click.Context):
    formatter_class = _Formatter
