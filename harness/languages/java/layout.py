"""The parts of Java source that do not affect the program."""

from harness.languages.layout import LayoutRules

LAYOUT = LayoutRules(
    # The compiler reads a Unicode escape before it looks for a comment's end.
    directive=r"\\u+00(0[aAdD]|2[aAfF])|@deprecated\b",
    suppression=r"\b(NOSONAR|NOPMD|CHECKSTYLE|SUPPRESS|noinspection|spotless:off)\b",
)
