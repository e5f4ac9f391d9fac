"""The parts of C and C++ source that do not affect the program."""

from harness.languages.layout import LayoutRules

LAYOUT = LayoutRules(
    # Either of the first two joins the next line to a comment. Compilers look for the last.
    directive=r"(\\|\?\?/)\s*$|\\\s*\n|(?i:fall(s| |-)*thr)",
    suppression=r"\b(NOLINT\w*|cppcheck-suppress|coverity\[|LCOV_EXCL\w+|clang-format off)",
    # Any call may be a macro, to which its arguments' brackets and spaces matter.
    verbatim=("argument_list",),
)
