"""`--debug`: tracebacks and the IMAP trace, on standard error."""

import logging

import click

from imapspam.cli.output import plain

# Other libraries' loggers stay silent, because theirs hold passwords and message bodies.
LOGGER = logging.getLogger("imapspam")


class _Trace(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # An exception's text may come from mail, so it must not steer the terminal.
        click.echo("\n".join(map(plain, self.format(record).split("\n"))), err=True)


_TRACE = _Trace()
_TRACE.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))


def _start_debugging(context: click.Context, option: click.Parameter, is_given: bool) -> None:
    if is_given:
        LOGGER.addHandler(_TRACE)
        LOGGER.setLevel(logging.DEBUG)


def stop_debugging() -> None:
    LOGGER.removeHandler(_TRACE)
    LOGGER.setLevel(logging.NOTSET)


DEBUG_OPTION = click.Option(
    ["--debug"],
    is_flag=True,
    expose_value=False,
    callback=_start_debugging,
    help="Print tracebacks and an IMAP trace without secrets or mail.",
)
