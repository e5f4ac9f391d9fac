"""The parts of Go source that do not affect the program."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.layout import LayoutRules
from harness.languages.syntax import get_field_text, get_text, is_comment, walk

_OUTPUT = re.compile(r"(?i)/[/*]\s*(unordered )?output:")
# Go obeys `// +build` only above a blank line, among the comments that open the file.
_OLD_CONSTRAINT = re.compile(
    rb"""\A(?P<before>(?:(?://(?!go:build|\s*\+build).*)?\n)*+)
    (?://go:build[ ](?P<new>.*)\n)? //[ ]\+build[ ](?P<old>!?[\w.]+(?:[, ]!?[\w.]+)*+)\n\n""",
    re.VERBOSE,
)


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


def modernise_constraint(source: bytes) -> bytes:
    """Write a lone `// +build` line as the `//go:build` line that gofmt makes of it."""
    found = _OLD_CONSTRAINT.match(source)
    if not found or re.search(rb"//go:build|\+build", rest := source[found.end() :]):
        return source
    options = [option.replace(b",", b" && ") for option in found["old"].split()]
    grouped = (b"(%s)" % each if b"&&" in each and len(options) > 1 else each for each in options)
    constraint = b" || ".join(grouped)
    # In `//go:build` alone, a release of Go also chooses the file's version of the language.
    if found["new"] != constraint and (found["new"] is not None or b"go1" in constraint):
        return source
    gap = b"\n\n\n" if found["new"] else b"\n\n"
    return b"%s//go:build %s%s%s" % (found["before"], constraint, gap, rest)


LAYOUT = LayoutRules(
    directive=r"^//(?!nolint|lint:|https?:)[a-z0-9]+:\S|^/[/*](line|export|extern|sys\w*)\s"
    r"""|^//\s*\+\w|^// Code generated |^/[/*]\s*import ["`]""",
    suppression=r"^//\s*(nolint\b|lint:)|#nosec",
    find_directives=find_directives,
    modernise=modernise_constraint,
    ends_at_line_break=("return", "break", "continue"),
    optional_tokens={";": r"source_file|block|\w+_list|\w+_declaration|interface_type"},
)
