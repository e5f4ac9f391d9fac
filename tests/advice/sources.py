"""Where the product's code stops a ticket, so that no stop can be added without its row."""

import ast
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/troubleshooting.md"
PACKAGES = ("harness", "nexus", "forge_agent", "sentinel")


class Call(NamedTuple):
    path: Path
    line: int
    function: str

    def __str__(self):
        return f"{self.path.relative_to(ROOT)}:{self.function}"


@cache
def modules():
    paths = (path for package in PACKAGES for path in sorted((ROOT / package).rglob("*.py")))
    return {path: ast.parse(path.read_text()) for path in paths}


def calls_of(name, defined_in):
    """Of a function or a class of the module `defined_in`, there and wherever it is imported."""

    package, _, module = defined_in.rpartition(".")

    def imports_it(node):
        names = [alias.name for alias in node.names] if isinstance(node, ast.ImportFrom) else []
        source = getattr(node, "module", "")
        return (source == defined_in and name in names) or (source == package and module in names)

    def within(path, node, function):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in (name, f"{module}.{name}"):
            yield Call(path, node.lineno, function)
        function = node.name if isinstance(node, ast.FunctionDef) else function
        for child in ast.iter_child_nodes(node):
            yield from within(path, child, function)

    home = ROOT / f"{defined_in.replace('.', '/')}.py"
    users = {
        p: tree for p, tree in modules().items() if p == home or any(map(imports_it, tree.body))
    }
    return [call for path, tree in users.items() for call in within(path, tree, "")]
