"""The parts of PHP source that do not affect the program."""

from harness.languages.layout import LayoutRules
from harness.languages.php.definitions import ANNOTATION

LAYOUT = LayoutRules(
    # Libraries read annotations such as `@Route(...)` and `@ORM\Id` when the program runs.
    directive=rf"^/\*\*[\s\S]*?(?<!\w)(@[A-Z]|{ANNOTATION.pattern})",
    suppression=r"phpcs:(ignore|disable)|@(phpstan-ignore|psalm-suppress|codeCoverageIgnore)",
    verbatim=("encapsed_string", "heredoc", "nowdoc", "shell_command_expression", "text"),
    quoted_syntax=r"[\\$]",
)
