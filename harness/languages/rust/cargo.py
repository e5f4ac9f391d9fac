"""`cargo test`."""

from collections.abc import Sequence

from harness.languages.runners import SelectedName, TestRunner


def _build_options(names: Sequence[SelectedName]) -> list[str]:
    # A documentation test's real name holds its line, so only the item's can be asked for.
    filters = sorted({name.function.rpartition(" ")[2] for name in names})
    is_exact = all(name.is_qualified and " " not in name.function for name in names)
    return ["--exact", *filters] if is_exact else filters


CARGO_TEST = TestRunner(
    "cargo test",
    command="cargo test",
    build_options=_build_options,
    separator="--",
    fail_fast=r"\bcargo test\b(?!.*--no-fail-fast)",
)
