"""unittest, and xmlrunner, which wraps it to write a report."""

from collections.abc import Sequence

from harness.languages.runners import SelectedName, TestRunner


def _build_options(names: Sequence[SelectedName]) -> list[str]:
    return sorted({f"-k*.{name.function}" for name in names})


UNITTEST = TestRunner(
    "unittest", command="(?:unittest|xmlrunner)(?: discover)?", build_options=_build_options
)
