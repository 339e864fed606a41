"""The shape that docs/architecture.md promises."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "imapspam").rglob("*.py")
}


def imports_of(module):
    """Includes those inside functions, and those made only for type checking."""
    found = set()
    for node in ast.walk(ast.parse(SOURCES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            found.update(name if name in SOURCES else node.module for name in members)
    return found


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: imports_of(module) & SOURCES.keys() for module in SOURCES}
    assert set(TopologicalSorter(graph).static_order()) == SOURCES.keys()


def test_deciding_reaches_no_server_and_no_database():
    impure = {"imapspam.imap.mailbox", "imapspam.store.database", "imapspam.store.ledger", "time"}
    deciding = [module for module in SOURCES if module.startswith("imapspam.sync.decide.")]
    assert deciding
    assert all(imports_of(module).isdisjoint(impure) for module in deciding)
