"""`node --test`."""

from collections.abc import Sequence

from harness.languages.runners import SelectedName, TestRunner, match_any


def _build_options(names: Sequence[SelectedName]) -> list[str]:
    # Node matches each level by itself, so any ending of the name may be the title.
    levels = [name.title.split(" > ") for name in names]
    endings = match_any(" > ".join(each[at:]) for each in levels for at in range(len(each)))
    return [f"--test-name-pattern=^{endings}$"]


NODE_TEST = TestRunner(
    "node --test",
    command=r"(?:node|tsx) (?:[^;&|\n]* )?--test",
    build_options=_build_options,
    fails_unreported=True,
    canary_reach="file",
    shared_process="test-isolation",
)
