"""minitest and test-unit, which take the same option: directly, or through Rake."""

import re
import shlex
from collections.abc import Sequence

from harness.languages.ruby.definitions import UNTITLED
from harness.languages.runners import SelectedName, TestRunner


def _build_options(names: Sequence[SelectedName]) -> list[str]:
    """Match by words alone, since each way to declare a test spells its method differently."""
    titles = [name.function.rpartition(" > ")[2] for name in names]
    patterns = {r"[\W_]+".join(re.findall(r"[A-Za-z0-9]+", title)) for title in titles}
    if "" in patterns or any(UNTITLED.search(name.title) for name in names):
        return []
    return [rf"--name=/({'|'.join(sorted(patterns))})[\W_]*$/"]


MINITEST = TestRunner(
    "minitest",
    command=r"load_tests\.rb|rails test",
    build_options=_build_options,
    fail_fast=r"--fail-fast|--stop-on-failure",
    fails_unreported=r"minimum_coverage|at_exit|after_run",
)
RAKE_TEST = TestRunner(
    "rake test",
    command=r"rake (?:test|spec)s?(?::\w+)?",
    # Rake hands these to a shell.
    build_options=lambda names: [f"TESTOPTS={shlex.quote(each)}" for each in _build_options(names)],
    fails_unreported=True,  # a task can do anything else as well
)
