"""The grammars of C and C++, and the names of their files."""

from harness.languages.grammar import Grammar

# A `.h` may be either, and C++'s grammar reads nearly all of C.
GRAMMARS = {
    ".c": Grammar("tree_sitter_c"),
    **dict.fromkeys(
        (".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"), Grammar("tree_sitter_cpp")
    ),
}
SOURCE = r"\.(c|cc|cpp|cxx)"
TEST_FILE = rf"(([^/]*[-_.])?(unit)?tests?|(unit)?tests?[-_\d][^/]*|\w+Tests?){SOURCE}"
