"""Read the declarators of C and C++, which bury a name among its pointers and parameters."""

from tree_sitter import Node

from harness.languages.syntax import get_field_text, get_text, list_children

# After a macro, as in `int CDECL main(void)`, C's grammar takes the name for a type.
_MISREAD = ["parenthesized_declarator", "identifier"]
_WRAPPERS = ("reference_declarator", "parenthesized_declarator")


def list_declarators(node: Node) -> list[Node]:
    """List a declaration's declarators from the outermost in. The last is the name, if any."""
    found = [node]
    while True:
        unnamed = list_children(found[-1])[-1:] if found[-1].type in _WRAPPERS else []
        inner = found[-1].child_by_field_name("declarator") or next(iter(unnamed), None)
        if inner is None:
            return found[1:]
        found.append(inner)


def get_declared_name(node: Node) -> str:
    """Return the name of a function, a variable, a type or a macro, without its class."""
    if node.type.startswith("preproc_if") or len(node.children_by_field_name("declarator")) > 1:
        return ""
    declarators = list_declarators(node)
    if node.type == "function_definition" and [d.type for d in declarators[:2]] == _MISREAD:
        return get_field_text(node, "type")
    name = get_text(declarators[-1]) if declarators else get_field_text(node, "name")
    return name.rpartition("::")[2]


def list_parameters(function: Node) -> list[Node]:
    """List the names of a function's or a lambda's parameters."""
    lists = (each.child_by_field_name("parameters") for each in list_declarators(function))
    declared = next((list_children(each) for each in lists if each), [])
    return [name for each in declared for name in list_declarators(each)[-1:]]
