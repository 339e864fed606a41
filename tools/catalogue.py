"""Brings the Chinese catalogue up to date with the source: `python -m tools.catalogue`.

It adds new messages to the .po file, drops those that are gone, compiles the .mo file, and lists
what is still to be translated.
"""

import ast
import io
import sys
from collections.abc import Iterator
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from imapspam.language import CATALOGUES

PACKAGE = CATALOGUES.parent
FOLDER = CATALOGUES / "zh" / "LC_MESSAGES"
OURS, CLICKS = FOLDER / "imapspam.po", FOLDER / "click.po"
# How the system, OpenSSL and SQLite word the commonest failures. Phrases give these as `cause`.
SYSTEM_CAUSES = (
    "No such file or directory",
    "Permission denied",
    "Is a directory",
    "Not a directory",
    "No space left on device",
    "Read-only file system",
    "Connection refused",
    "Connection reset by peer",
    "Network is unreachable",
    "No route to host",
    "Name or service not known",
    "Temporary failure in name resolution",
    "timed out",
    "self-signed certificate",
    "certificate has expired",
    "database or disk is full",
    "unable to open database file",
    "attempt to write a readonly database",
)


def modules() -> Iterator[tuple[str, ast.Module]]:
    for path in sorted(PACKAGE.rglob("*.py")):
        yield path.relative_to(PACKAGE).as_posix(), ast.parse(path.read_bytes())


def messages() -> dict[str, list[str]]:
    """Returns each phrase's template, option's help and command's docstring, with its files."""
    found: dict[str, list[str]] = {}
    for file, tree in modules():
        for _, text in sorted(_texts(tree)):
            if file not in found.setdefault(text, []):
                found[text].append(file)
    return found | {cause: [] for cause in SYSTEM_CAUSES}


def _texts(tree: ast.Module) -> Iterator[tuple[int, str]]:
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("Phrase"), [ast.Constant(str(text))]):
                yield node.lineno, text
            case ast.keyword("help", ast.Constant(str(text))):
                yield node.lineno, text
            case ast.FunctionDef() if _is_command(node):
                yield node.lineno, ast.get_docstring(node) or ""


def _is_command(function: ast.FunctionDef) -> bool:
    decorators = map(ast.unparse, function.decorator_list)
    return any(text.startswith(("click.command", "click.group")) for text in decorators)


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


def compiled(catalogue: Catalog) -> bytes:
    file = io.BytesIO()
    write_mo(file, catalogue)
    return file.getvalue()


def main() -> None:
    catalogue = read(OURS)
    earlier = {message.id: message for message in catalogue if message.id}
    for text in earlier:
        catalogue.delete(text)
    for text, files in messages().items():
        message = catalogue.add(text, locations=[(file, None) for file in files])
        message.flags.clear()  # Babel takes "0.1% of" for a format
        if old := earlier.pop(text, None):
            message.string, message.user_comments = old.string, old.user_comments
        if not message.string:
            print(f"to translate: {text!r}")
    for message in earlier.values():
        print(f"dropped: {message.id!r}, which was {message.string!r}")
    with OURS.open("wb") as file:
        write_po(file, catalogue, width=0)
    for path in (OURS, CLICKS):
        path.with_suffix(".mo").write_bytes(compiled(read(path)))
    sys.exit(not all(message.string for message in catalogue))


if __name__ == "__main__":
    main()
