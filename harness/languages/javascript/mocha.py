"""Mocha."""

from harness.languages.javascript.titles import match_titles
from harness.languages.runners import TestRunner

MOCHA = TestRunner(
    "mocha",
    command=r"_?mocha(?:\.js)?",
    build_options=lambda names: [f"--grep={match_titles(names)}"],
    fails_unreported=True,
)
