"""The parts of Ruby source that do not affect the program."""

from harness.languages.layout import LayoutRules

LAYOUT = LayoutRules(
    directive=r"(?i)^#.*\b(frozen[-_]string[-_]literal|shareable[-_]constant[-_]value)\s*:"
    r"|^#.*coding\s*[:=]\s*+(?!utf-?8\b)",
    suppression=r"#\s*((rubocop|standard):(disable|todo)|:nocov:|typed:|steep:ignore)",
    tuples=("left_assignment_list", "block_parameters", "destructured_parameter"),
    verbatim=("heredoc_body", "regex", "subshell", "delimited_symbol", "bare_string"),
    quoted_syntax=r"\\|#[{@$]",
    optional_tokens={";": r".*", "then": "then"},
)
