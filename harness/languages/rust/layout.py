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


LAYOUT = LayoutRules(
    directive=r"^//[@~]",  # for compiletest
    find_directives=find_directives,
    find_prose=find_doc_attributes,
    tuples=("tuple_expression", "tuple_type", "tuple_pattern", "token_tree", "token_tree_pattern"),
    verbatim=("token_repetition", "token_repetition_pattern"),
)
