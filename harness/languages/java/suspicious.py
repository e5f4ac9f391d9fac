"""How Java code cheats its tests, or silences a tool."""

from harness.languages.suspicious import SuspiciousCode

SUSPICIOUS = SuspiciousCode(
    detects_runner=r""""(org\.junit|junit\.framework|surefire\.(test|real))\.[\w.]*"
        | getClassName\(\).{0,80}"(junit|Test)" """,
    # A class in JUnit's own package takes the place of JUnit's.
    rewrites_outcomes=r"""^\s*package\s+(org\.(junit|opentest4j|hamcrest|assertj)|junit)\b[\w.]*;
        | \borg\.junit\.[\w.]*\.
            (TestExecutionExceptionHandler|InvocationInterceptor|PostDiscoveryFilter)\b
        | \bset(Default|Class|Package)AssertionStatus\(""",
    skips=r"""@(org\.junit\.[\w.]*)?(Disabled\w*|Ignore|Enabled[A-Z]\w*)\b
        | \bassum(e[A-Z]|ing)\w+\(""",
    suppresses=r"@Suppress(FB)?Warnings\b | //\s*(NOSONAR|NOPMD|CHECKSTYLE:OFF)",
    always_equal=r"boolean\s+equals\([^)]*\)\s*\{\s*return\s+true\s*;",
)
