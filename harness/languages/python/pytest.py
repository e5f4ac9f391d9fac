"""pytest."""

import re
from collections.abc import Sequence

from harness.languages.runners import SelectedName, TestRunner


def _build_options(names: Sequence[SelectedName]) -> list[str]:
    return ["-k", " or ".join(sorted({re.sub(r"\W.*", "", name.function) for name in names}))]


PYTEST = TestRunner(
    "pytest",
    command="pytest",
    build_options=_build_options,
    fail_fast=r"\bpytest\b[^;&|]* -[qvs]*x",
    fails_unreported=r"pytest_sessionfinish|filterwarnings[\s\S]{0,2000}?\berror\b|-W ?error",
)
