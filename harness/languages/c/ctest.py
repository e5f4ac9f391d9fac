"""CTest."""

from collections.abc import Sequence

from harness.languages.runners import SelectedName, TestRunner, match_any


def _build_options(names: Sequence[SelectedName]) -> list[str]:
    if not all(name.is_qualified for name in names):
        return []  # a source file does not say which program it is linked into
    # CTest can choose only among its own entries, so a case runs with the rest of its program.
    entries = (entry for name in names for entry in (name.title, name.title.partition(" > ")[0]))
    return ["-R", f"^{match_any(entries)}$"]


CTEST = TestRunner(
    "CTest",
    command="ctest",
    build_options=_build_options,
    fail_fast=r"\bctest\b.*--stop-on-failure",
    fails_unreported=True,
)
