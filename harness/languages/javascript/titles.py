"""Match tests by title, as Jest, Vitest and Mocha do."""

from collections.abc import Sequence

from harness.languages.runners import SelectedName, match_any


def match_titles(names: Sequence[SelectedName]) -> str:
    """They match a test's groups and title, joined by spaces. A title may itself hold a `>`."""
    return f"(^| ){match_any(name.title for name in names).replace(' > ', ' (> )?')}$"
