"""Jest."""

from harness.languages.javascript.titles import match_titles
from harness.languages.runners import TestRunner

JEST = TestRunner(
    "jest",
    command=r"jest(?:\.js)?",
    build_options=lambda names: [f"--testNamePattern={match_titles(names)}"],
    fails_unreported=True,
    canary_reach="file",
)
