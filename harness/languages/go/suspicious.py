"""How Go code cheats its tests, or silences a tool."""

from harness.languages.suspicious import SuspiciousCode

SUSPICIOUS = SuspiciousCode(
    detects_runner=r"""testing\.Testing\(\) | ["']-?test\.(v|run)\b
        | os\.Args\[0\].{0,80}["'/][._]?(tests?|spec)\b""",
    skips=r"\bt\.[sS]kip\w*\(",
    suppresses=r"//\s*nolint",
    always_equal=r"\)\s*Equal\([^)]*\)\s*bool\s*\{\s*return\s+true\s*\}",
)
