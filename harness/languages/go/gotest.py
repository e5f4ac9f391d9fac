"""`go test`."""

from collections.abc import Sequence

from harness.languages.runners import SelectedName, TestRunner, match_any


def _build_options(names: Sequence[SelectedName]) -> list[str]:
    return ["-run", f"^{match_any(name.function for name in names)}$"]


GO_TEST = TestRunner(
    "go test",
    command="go test",
    build_options=_build_options,
    fails_unreported=True,
    canary_reach="test",  # once a package has started, nothing can replace `testing.T`'s methods
)
