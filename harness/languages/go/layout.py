"""The parts of Go source that do not affect the program."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.layout import LayoutRules
from harness.languages.syntax import get_field_text, get_text, is_comment, walk

_OUTPUT = re.compile(r"(?i)/[/*]\s*(unordered )?output:")


def find_directives(root: Node) -> Iterator[Node]:
    """Yield cgo's preamble, which is C, and the output that an example must print."""
    comments = [child for node in walk(root) for child in node.children if is_comment(child)]
    imports = (node for node in walk(root) if node.type == "import_spec")
    cgo = [node.start_byte for node in imports if get_field_text(node, "path") == '"C"']
    is_output, end = False, 0
    for comment in sorted(comments, key=lambda node: node.start_byte):
        follows = comment.start_point.row <= end + 1
        is_output = (is_output and follows) or bool(_OUTPUT.match(get_text(comment)))
        end = comment.end_point.row
        if is_output or (cgo and comment.start_byte < cgo[-1]):
            yield comment


LAYOUT = LayoutRules(
    directive=r"^//(?!nolint|lint:|https?:)[a-z0-9]+:\S|^/[/*](line|export|extern|sys\w*)\s"
    r"""|^//\s*\+\w|^// Code generated |^/[/*]\s*import ["`]""",
    suppression=r"^//\s*(nolint\b|lint:)|#nosec",
    find_directives=find_directives,
    ends_at_line_break=("return", "break", "continue"),
    optional_tokens={";": r"source_file|block|\w+_list|\w+_declaration|interface_type"},
)
