"""The parts of Python source that do not affect the program."""

import ast
import builtins
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from tree_sitter import Node

from harness.languages.layout import LayoutRules
from harness.languages.syntax import (
    get_field_text,
    get_text,
    list_children,
    list_field_children,
    walk,
)

_READS_DOCSTRINGS = re.compile(r"(?m)^[ \t]*(from|import) .*\b(docopt|ply|getdoc)\b")
_READS_ANNOTATIONS = re.compile(
    r"\b(typer|fastapi|pydantic|injector|beartype|typeguard|cython|numba|singledispatch\w*"
    r"|get_type_hints|get_annotations|__annotations__)\b"
)
_PLAIN_DECORATOR = re.compile(
    r"@(\w+\.)*(property|setter|deleter|(static|class|abstract)method|overload|override|final"
    r"|(async)?contextmanager|(lru_)?cache|cached_property|wraps)\b"
)
_TYPING_IMPORT = re.compile(
    r"from (typing|collections\.abc) import |import (typing|collections\.abc)( as \w+)?$"
)
_ALIAS = re.compile(r"(\w+) = (\w+)(?:\.\w+)*\[[\w\s.,|\[\]]*\]")
_HOLDS_VALUES = re.compile(r"\b(Literal|Annotated)\b")  # which other modules often validate by
_TYPE_CHECKING = re.compile(r"(?=(\w+))(\w+\.)?TYPE_CHECKING")
_CODING = re.compile(r"coding[:=][ \t]*+(?!(?i:utf-?8)(?![-\w.]))")  # UTF-8 is the default
_RUNS_CODE = ("call", "lambda", "named_expression", "await", "yield", "for_in_clause")
_OVERLOAD_BY_IMPORT = {
    "overload": "@overload",
    "typing": "@typing.overload",
    "typing as t": "@t.overload",
}
_METHOD_KINDS = {"@staticmethod", "@classmethod"}
_CONSTANTS = ("ellipsis", "none", "true", "false", "integer", "float")


def find_docstrings(root: Node) -> Iterator[Node]:
    """Yield `pass`, and each string that stands alone, unless the file reads it."""
    text = get_text(root)
    if _READS_DOCSTRINGS.search(text):
        return
    # By its owner's name. A bare `__doc__` is the module's, whose name here is empty.
    read = {found or "" for found in re.findall(r"\b(?:(\w+)\.)?__doc__\b(?! *= )", text)}
    kept: set[Node] = set()
    for node in walk(root):
        body = node if node == root else node.child_by_field_name("body")
        is_owner = node.type in ("module", "class_definition", "function_definition")
        if body and is_owner and get_field_text(node, "name") in read:
            kept.update(list_children(body)[:1])
        elif node.type == "pass_statement" or (_is_bare_string(node) and node not in kept):
            yield node


def _is_bare_string(node: Node) -> bool:
    if node.type != "expression_statement" or node.child_count != 1:
        return False
    string = node.children[0]
    return string.type == "string" and all(c.type != "interpolation" for c in string.children)


def find_annotations(root: Node) -> Iterator[Node]:
    """Yield the annotations of plain functions and variables, and what only they need."""
    text = get_text(root)
    if _READS_ANNOTATIONS.search(text):
        return
    is_deferred = bool(re.search(r"(?m)^from __future__ import .*\bannotations\b", text))
    bound = _find_bindings(root)
    imports = [node for node in root.children if _TYPING_IMPORT.match(get_text(node))]
    from_typing = {
        _get_bound_name(n) for each in imports for n in each.children_by_field_name("name")
    }

    def is_inert(annotation: Node) -> bool:
        parts = list(walk(annotation))
        if any(part.type in _RUNS_CODE for part in parts):
            return False
        members = {part.child_by_field_name("attribute") for part in parts}
        names = (get_text(p) for p in parts if p.type == "identifier" and p not in members)
        at = annotation.start_byte
        return is_deferred or all(hasattr(builtins, n) or bound.get(n, at) < at for n in names)

    evaluated = (*_find_signature_types(root), *_find_global_types(root))
    pairs = [pair for pair in evaluated if is_inert(pair[1])]
    found = {node for pair in (*pairs, *_find_variable_types(root)) for node in pair}
    for block in (node for node in root.children if node.type == "if_statement"):
        guard = _TYPE_CHECKING.fullmatch(get_field_text(block, "condition"))
        is_never_run = guard and guard[1] in from_typing and bound[guard[1]] < block.start_byte
        if is_never_run and not block.child_by_field_name("alternative"):
            found.add(block)
    found.update(
        stub
        for stub in _find_overloads(root, imports)
        if all(is_inert(part) for part in walk(stub) if part.type == "type")
    )
    in_annotations, in_code = set(_list_names(found)), Counter(_list_names([root], found))
    for statement, name in _find_aliases(root, from_typing):
        only_annotates = name in in_annotations and in_code[name] == 1  # its own definition
        if only_annotates and is_inert(statement.children[0].children[-1]):
            found.add(statement)
    yield from found
    yield from _find_unused_imports(root, imports, found)


def _is_only_binding(root: Node, imported: Node) -> bool:
    """Whether the name's other mentions all follow the import, and only decorate or look inside."""
    name = _get_bound_name(imported)
    return all(
        node.start_byte >= imported.start_byte
        and (node.end_byte <= imported.end_byte or _is_only_read(node))
        for node in walk(root)
        if node.type == "identifier" and get_text(node) == name
    )


def _is_only_read(name: Node) -> bool:
    return name.parent is not None and name.parent.type in ("decorator", "attribute")


def _find_overloads(root: Node, imports: list[Node]) -> Iterator[Node]:
    """Yield each empty `@overload` that the next real definition replaces."""
    names = (name for each in imports for name in each.children_by_field_name("name"))
    marks = {
        _OVERLOAD_BY_IMPORT[get_text(name)]
        for name in names
        if get_text(name) in _OVERLOAD_BY_IMPORT and _is_only_binding(root, name)
    }
    for block in (node for node in walk(root) if marks and node.type in ("module", "block")):
        replaced = ""
        for node in reversed(list_children(block)):
            function = node.child_by_field_name("definition") or node
            decorators = {get_text(each) for each in node.children if each.type == "decorator"}
            name = get_field_text(function, "name")
            is_plain = (
                function.type == "function_definition" and decorators <= marks | _METHOD_KINDS
            )
            if not is_plain:  # other code, such as `@name.setter`, may use an earlier definition
                replaced = ""
            elif not decorators & marks:
                signature = function.children_by_field_name("parameters")
                replaced = "" if name in _list_names(signature) else name
            elif name == replaced and _is_stub(function):
                yield node


def _is_stub(function: Node) -> bool:
    """Whether it has an empty body, and only constants as its defaults."""
    parameters = list_field_children(function, "parameters")
    defaults = (each.child_by_field_name("value") for each in parameters)
    body = list_field_children(function, "body")
    is_empty = all(get_text(node) in ("...", "pass") or _is_bare_string(node) for node in body)
    return is_empty and all(not value or value.type in _CONSTANTS for value in defaults)


def _find_variable_types(root: Node) -> Iterator[list[Node]]:
    """Yield the `:` and the type of each assignment in a function, which Python never evaluates."""
    pending = [(root, False)]
    while pending:
        node, is_local = pending.pop()
        if node.type in ("function_definition", "class_definition"):
            is_local = node.type == "function_definition"
        if is_local and _is_typed_assignment(node):
            yield node.children[1:3]
        pending += [(child, is_local) for child in node.named_children]


def _find_global_types(root: Node) -> Iterator[list[Node]]:
    statements = (node for node in root.children if node.type == "expression_statement")
    assignments = (statement.children[0] for statement in statements)
    return (node.children[1:3] for node in assignments if _is_typed_assignment(node))


def _is_typed_assignment(node: Node) -> bool:
    parts = [child.type for child in node.children[1:4]]
    return node.type == "assignment" and parts == [":", "type", "="]


def _find_aliases(root: Node, from_typing: set[str]) -> Iterator[tuple[Node, str]]:
    """Yield each statement such as `Pair = Tuple[str, str]`, with the name that it defines."""
    for node in root.children:
        found = _ALIAS.fullmatch(get_text(node))
        if found and found[2] in from_typing and not _HOLDS_VALUES.search(found[0]):
            yield node, found[1]


def _list_names(tops: Iterable[Node], skipped: Collection[Node] = ()) -> list[str]:
    names, pending = [], list(tops)
    while pending:
        if (node := pending.pop()) not in skipped:
            pending += node.named_children
            if node.type in ("identifier", "string_content"):  # `__all__` names by strings
                names.append(get_text(node))
    return names


def _find_bindings(root: Node) -> dict[str, int]:
    """Map each name that the module always binds to the offset from which it is bound."""
    bound: dict[str, int] = {}
    for whole in reversed(root.named_children):
        item = whole.child_by_field_name("definition") or whole
        names = item.children_by_field_name("name")
        if item.type == "expression_statement":
            names = item.children[0].children_by_field_name("left")
        for name in names:
            bound[_get_bound_name(name)] = whole.end_byte
    return bound


def _get_bound_name(name: Node) -> str:
    return get_field_text(name, "alias") or get_text(name).partition(".")[0]


def _find_signature_types(root: Node) -> Iterator[tuple[Node, Node]]:
    """Yield each annotation with its `:` or `->`, unless a decorator may read it."""
    decorated: set[Node | None] = set()
    for node in walk(root):
        decorators = (get_text(child) for child in node.children if child.type == "decorator")
        if not all(map(_PLAIN_DECORATOR.match, decorators)):
            decorated.add(node.child_by_field_name("definition"))
        parameters = node.child_by_field_name("parameters")
        if node.type == "function_definition" and parameters and node not in decorated:
            for owner in (node, *parameters.named_children):
                pairs = zip(owner.children, owner.children[1:], strict=False)
                yield from ((sign, kind) for sign, kind in pairs if kind.type == "type")


def _find_unused_imports(root: Node, imports: list[Node], annotations: set[Node]) -> Iterator[Node]:
    used = set(_list_names([root], {*annotations, *imports}))
    for statement in imports:
        names = statement.children_by_field_name("name")
        unused = [name for name in names if _get_bound_name(name) not in used]
        yield from [statement] if names and unused == names else unused


def find_directives(root: Node) -> Iterator[Node]:
    """Yield a coding line, and a script's metadata, which runs from `# /// script` to `# ///`."""
    is_inside = False
    for comment in (node for node in root.children if node.type == "comment"):
        is_fence = get_text(comment).startswith("# ///")
        is_inside ^= is_fence
        is_coding_line = comment.start_point.row < 2 and _CODING.search(get_text(comment))
        if is_inside or is_fence or is_coding_line:
            yield comment


def compiles(source: bytes) -> bool:
    """The grammar accepts some indentation that Python does not."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


LAYOUT = LayoutRules(
    directive=r"^#\s*(cython|distutils):",
    suppression=r"(?i)#\s*(noqa|nosec|pragma\b|(type|pyright|ty|pyre):\s*ignore"
    r"|(pylint|mypy|pyright|ruff|flake8|isort|fmt|yapf):)",
    example=r"(?m)^[ \t]*>>> .*(?:\n[ \t]*(?!>>>|\"\"\"|'''|```)\S.*)*",
    find_directives=find_directives,
    find_prose=find_docstrings,
    find_annotations=find_annotations,
    tuples=(
        *("tuple", "tuple_pattern", "subscript", "type_parameter", "expression_list"),
        *("pattern_list", "expression_statement", "case_clause"),
    ),
    wrappers=("typed_parameter", "typed_default_parameter", "default_parameter"),
    optional_tokens={
        ";": "module|block",
        ",": "import_from_statement",
        **dict.fromkeys("()", "import_from_statement|with_clause"),
    },
    compiles=compiles,
)
