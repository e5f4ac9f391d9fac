"""Vitest."""

from harness.languages.javascript.titles import match_titles
from harness.languages.runners import TestRunner

VITEST = TestRunner(
    "vitest",
    command=r"vitest(?:\.mjs)?(?: run)?",
    build_options=lambda names: [f"--testNamePattern={match_titles(names)}"],
    fails_unreported=True,
    canary_reach="file",
    shared_process=r"\bisolate\b",
)
