"""Every text for the user is translated. `python -m tools.catalogue` mends most failures here."""

import ast
import re
from string import Formatter

import pytest
from babel.messages.mofile import read_mo

from imapspam.errors import ImapspamError, ServerError
from tools import catalogue

# Calls whose first argument the user reads, and those of which they read every argument.
SHOW_FIRST = {"complain", "paragraph", "prompt", "confirm", "progress_bar", "plain", "translated"}
SHOW_FIRST |= {"section", "remark", "page", "echo", "ask"}
SHOW_ALL = {"say", "print", "_tell", "Phrase"}


def fields(template):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(template) if name}


def translations(path):
    return {message.id: message for message in catalogue.read(path) if message.id}


def test_every_message_has_a_translation_and_none_is_stale():
    wanted, entries = catalogue.messages(), translations(catalogue.OURS)
    done = {text for text, entry in entries.items() if entry.string and not entry.fuzzy}
    assert sorted(wanted.keys() - done) == []
    assert sorted(entries.keys() - wanted.keys()) == []


def test_a_translation_keeps_the_placeholders_commands_options_and_addresses():
    def literals(text):
        return set(re.findall(r"`[^`]+`|--[a-z-]+|https?://[a-z./]*[a-z]|[a-z]+_[a-z_]+", text))

    for english, entry in translations(catalogue.OURS).items():
        assert fields(entry.string) == fields(english), english
        assert literals(entry.string) == literals(english), english


def test_a_translation_of_click_needs_no_placeholder_that_click_does_not_fill():
    for english, entry in translations(catalogue.CLICKS).items():
        if entry.pluralizable:
            assert fields(entry.string[0]) <= fields("".join(english)), english
        else:
            assert fields(entry.string) <= fields(english), english


@pytest.mark.parametrize("source", [catalogue.OURS, catalogue.CLICKS], ids=lambda path: path.stem)
def test_the_compiled_catalogue_matches_its_source(source):
    def entries(messages):
        return {str(m.id).strip("[]()"): "".join(m.string) for m in messages if m.id}

    with source.with_suffix(".mo").open("rb") as file:
        assert entries(read_mo(file)) == entries(catalogue.read(source))


def bare_words(node):
    """Whether an expression holds English, or a phrase that it turns into a plain string."""
    match node:
        case ast.Constant(str(text)):
            return bool(re.search(r"[A-Za-z]{2} [a-z]{2}|^[A-Z][a-z]+[.:]?$", text))
        case ast.JoinedStr(parts):
            # A command for the user to type is the same in every language.
            return any(map(bare_words, parts)) and "{program}" not in ast.unparse(node)
        case ast.FormattedValue(value) | ast.Call(ast.Name("str"), [value]):
            return bool(re.match(r"Phrase\(|error(\.message)?$", ast.unparse(value)))
        case ast.BinOp(left, _, right):
            return any(
                bare_words(side) or bare_words(ast.FormattedValue(side, -1))
                for side in (left, right)
            )
        case ast.IfExp(_, left, right):
            return bare_words(left) or bare_words(right)
        case ast.BoolOp(_, choices):
            return any(map(bare_words, choices))
        case ast.Call(ast.Attribute(text, "format")):
            return bare_words(text)
    return False


def untranslatable(tree):
    """Yields the text for the user that the catalogue cannot reach."""
    errors = {
        "ImapspamError",
        "SettingError",
        *(kind.__name__ for kind in ImapspamError.__subclasses__()),
    }
    errors |= {kind.__name__ for kind in ServerError.__subclasses__()}
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = ast.unparse(call.func).rpartition(".")[2]
        named = {keyword.arg: keyword.value for keyword in call.keywords}
        shown = call.args[:1] if name in SHOW_FIRST | errors else []
        if name == "Phrase":
            if not isinstance(call.args[0], ast.Constant):
                yield ast.unparse(call)
            shown = [value for key, value in named.items() if key != "cause"]
        elif name in SHOW_ALL:
            shown = call.args
        yield from map(ast.unparse, filter(bare_words, shown))
        if "help" in named and not isinstance(named["help"], ast.Constant):
            yield ast.unparse(named["help"])


def test_all_text_for_the_user_is_a_phrase():
    found = {file: list(untranslatable(tree)) for file, tree in catalogue.modules()}
    found["running/health.py"].remove("Phrase(stored.template, **values)")  # made elsewhere
    assert {file: texts for file, texts in found.items() if texts} == {}


@pytest.mark.parametrize(
    "source",
    [
        'raise UsageError("no such thing")',
        'raise LoginRefusedError(f"{host} said no")',
        'say(Phrase("fine"), f"moved to {folder}")',
        'complain(Phrase("cannot do it: ") + cause)',
        "complain(str(error))",
        'click.prompt("Password")',
        'Phrase(f"cannot read {path}")',
        'Phrase("{what} failed", what="the first" if first else other)',
        'click.option("--all", help=f"Up to {most}.")',
    ],
)
def test_text_that_is_no_phrase_is_found(source):
    assert list(untranslatable(ast.parse(source)))


def test_the_junk_folder_is_never_called_by_a_name_that_reads_as_trash():
    entries = translations(catalogue.OURS).values()
    assert [entry.id for entry in entries if "垃圾箱" in entry.string] == []
