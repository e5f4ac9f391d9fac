"""RSpec."""

from collections.abc import Sequence

from harness.languages.ruby.definitions import UNTITLED
from harness.languages.runners import SelectedName, TestRunner


def _build_options(names: Sequence[SelectedName]) -> list[str]:
    """`--example` takes any part of a description."""
    if any(UNTITLED.search(name.title) for name in names):
        return []
    return sorted({f"--example={name.title.rpartition(' > ')[2]}" for name in names})


RSPEC = TestRunner(
    "rspec",
    command="rspec",
    build_options=_build_options,
    fail_fast=r"--fail-fast",
    fails_unreported=r"minimum_coverage|at_exit",
)
