"""The parts of JavaScript and TypeScript source that do not affect the program."""

from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.layout import LayoutRules
from harness.languages.syntax import walk

_ANNOTATIONS = (
    *("type_annotation", "type_predicate_annotation", "asserts_annotation"),
    *("type_parameters", "type_arguments"),
)
_TYPE_DECLARATIONS = ("interface_declaration", "type_alias_declaration")
_CASTS = ("as_expression", "satisfies_expression", "non_null_expression")


def find_annotations(root: Node) -> Iterator[Node]:
    """Yield what TypeScript's compiler erases, but for the types that a module publishes."""
    if any(node.type == "decorator" for node in walk(root)):
        return  # types may then be emitted as metadata
    pending = [(root, False)]
    while pending:
        node, is_exported = pending.pop()
        is_declaration = node.type in _TYPE_DECLARATIONS
        imports_types = node.type == "import_statement" and node.children[1].type == "type"
        if node.type in ("ambient_declaration", "function_signature"):
            continue
        if node.type in _ANNOTATIONS or imports_types or (is_declaration and not is_exported):
            yield node
        elif node.type in _CASTS:
            yield from node.children[1:]
            pending.append((node.children[0], False))
        elif not is_declaration:
            pending += [(child, node.type == "export_statement") for child in node.named_children]


LAYOUT = LayoutRules(
    directive=r"@ts-|@jsx|@(no)?flow\b|^///\s*<|^/[/*]\s*[#@]\s*source|[#@]__[A-Z_]+__|^<!--|^-->"
    r"|\bwebpack[A-Z]\w+\s*:|@vite-ignore|@(jest|vitest)-environment|@ngInject|@refresh\b"
    r"|^/[/*]\s*(eslint-enable|#(if|else|endif))|\b(c8|v8) ignore (stop|end)",
    suppression=r"^/[/*]+\s*((es|ts|ox)lint[-:]|(eslint|jshint|globals?) \S+\s*[:,*]"
    r"|(prettier|biome|deno-lint)-ignore|(istanbul|c8|v8|node:coverage) (ignore|disable))",
    find_annotations=find_annotations,
    verbatim=("template_string", "template_literal_type", "regex", "jsx_element"),
    wrappers=("required_parameter", *_CASTS),
    ends_at_line_break=("return", "throw", "yield", "break", "continue", "async"),
    # The tree's shape shows where each statement ends, with a semicolon or without.
    optional_tokens={
        ";": r"(?!for_|empty_)\w+",
        ",": "object_type|interface_body",
        **dict.fromkeys("()", "formal_parameters"),
    },
)
