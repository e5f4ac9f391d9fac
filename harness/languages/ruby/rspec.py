"""RSpec."""

import re
from collections.abc import Sequence

from harness.languages.runners import SelectedName, TestRunner

# With no title, an example goes by a line of its source, which RSpec does not know.
_UNTITLED = re.compile(r"(^| > )[xf]?(its?|specify|example|scenario)\b.*(\bdo\b|\{)")


def _build_options(names: Sequence[SelectedName]) -> list[str]:
    """`--example` takes any part of a description."""
    if any(_UNTITLED.search(name.title) for name in names):
        return []
    return sorted({f"--example={name.title.rpartition(' > ')[2]}" for name in names})


RSPEC = TestRunner(
    "rspec",
    command="rspec",
    build_options=_build_options,
    fail_fast=r"--fail-fast",
    fails_unreported=r"minimum_coverage|at_exit",
)
