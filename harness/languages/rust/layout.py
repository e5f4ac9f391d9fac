"""The parts of Rust source that do not affect the program."""

from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.layout import LayoutRules
from harness.languages.syntax import get_text, is_comment, walk


def find_directives(root: Node) -> Iterator[Node]:
    """Yield the doc comments of a file in which a macro makes messages of them."""
    if "displaydoc" in get_text(root):
        comments = (child for node in walk(root) for child in node.children if is_comment(child))
        yield from (comment for comment in comments if comment.child_by_field_name("doc"))


def find_doc_attributes(root: Node) -> Iterator[Node]:
    """Yield the attributes that only tell rustdoc where things are, as `html_root_url` does."""
    return (node for node in root.children if get_text(node).startswith("#![doc(html_"))


def find_elided_lifetimes(root: Node) -> Iterator[Node]:
    """Yield each `'_` among a type's arguments, which means what leaving it out does."""
    for node in (node for node in walk(root) if node.type == "type_arguments"):
        elided = [child for child in node.named_children if get_text(child) == "'_"]
        if elided == node.named_children:
            yield node
        else:
            yield from elided
            yield from filter(None, (child.next_sibling for child in elided if _has_comma(child)))


def _has_comma(node: Node) -> bool:
    return node.next_sibling is not None and node.next_sibling.type == ","


LAYOUT = LayoutRules(
    directive=r"^//[@~]",  # for compiletest
    find_directives=find_directives,
    find_prose=find_doc_attributes,
    find_annotations=find_elided_lifetimes,
    wrappers=("generic_type",),
    tuples=("tuple_expression", "tuple_type", "tuple_pattern", "token_tree", "token_tree_pattern"),
    verbatim=("token_repetition", "token_repetition_pattern"),
)
