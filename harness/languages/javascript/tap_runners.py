"""AVA, node-tap, tape and uvu, whose reports are all TAP."""

import re
from collections.abc import Sequence

from harness.languages.runners import SelectedName, TestRunner, match_any

# Their names are ordinary words, so they count only where a shell or a launcher expects a program.
_PROGRAM = (
    r"(?:(?:^|(?<=[;&|\n]))[ \t]*(?:\w+=\S* +)*|(?:npx|exec|yarn|pnpm|nyc|c8)(?: -\S*)* |\.bin/)"
)


def _match_in_ava(names: Sequence[SelectedName]) -> list[str]:
    # A pattern has only `*`, and a leading `!` turns it around.
    return sorted({"--match=" + re.sub(r"^!|\\", "*", name.title) for name in names})


def _match_in_tap(names: Sequence[SelectedName]) -> list[str]:
    # One pattern filters the outermost tests. Any start of the name may be such a test's title.
    levels = [name.title.split(" > ") for name in names]
    starts = match_any(" > ".join(each[: at + 1]) for each in levels for at in range(len(each)))
    return [f"--grep=/^{starts}$/"]


AVA = TestRunner(
    "ava",
    command=f"{_PROGRAM}ava",
    build_options=_match_in_ava,
    fails_unreported=True,
    canary_reach="file",
)
NODE_TAP = TestRunner(
    "tap",
    command=f"{_PROGRAM}tap",
    build_options=_match_in_tap,
    fails_unreported=True,
    canary_reach="file",
)
TAPE = TestRunner(
    "tape", command=f"{_PROGRAM}tape", build_options=lambda names: [], fails_unreported=True
)
UVU = TestRunner(
    "uvu", command=f"{_PROGRAM}uvu", build_options=lambda names: [], fails_unreported=True
)
