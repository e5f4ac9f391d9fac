"""What `init` prints while it works, and when it ends."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from harness.base.text import format_list, pluralise, tail
from harness.base.threads import in_background
from harness.checks.self_test import is_usable
from harness.config.repo_config import Check, RepoConfig
from harness.tickets.evidence import CheckResult
from nexus.cli.terminal import say
from nexus.onboarding import summary
from nexus.onboarding.gates.records import LeftOutGate

_FIRST_REMINDER_SECONDS, _LONGEST_SILENCE_SECONDS = 15, 60


@contextmanager
def show_progress(text: str, first_reminder: float = _FIRST_REMINDER_SECONDS) -> Iterator[None]:
    """Whole lines, so that a log of CI reads as well as a terminal."""

    def remind(done: threading.Event) -> None:
        started, pause = time.monotonic(), first_reminder
        while not done.wait(pause):
            say(f"    still going, after {time.monotonic() - started:.0f} s")
            pause = min(2 * pause, _LONGEST_SILENCE_SECONDS)

    say(f"  {text}...")
    with in_background(remind):
        yield


def print_list(heading: str, lines: Iterable[str]) -> None:
    if indented := [f"  {line}" for line in lines]:
        say("\n".join(["", heading, *indented]))


def print_commands(config: RepoConfig) -> None:
    for name, command in [("setup", config.setup), *((c.name, c.run) for c in config.checks)]:
        if command:
            say(f"  {name}: {command}")


def print_result(check: Check, result: CheckResult) -> None:
    passed, failed = result.ids_with("passed"), sorted(result.ids_with("failed"))
    skipped = sorted(result.ids_with("skipped"))
    if not is_usable(result):
        why = result.problem or f"exit status {result.status}"
        why += "" if result.problem or check.report == "none" else ", and no test passed"
        return say(f"`{check.name}` does not work: {why}.\n{tail(result.output, 1500)}".rstrip())
    if check.lint:
        return None
    if check.report == "none":
        say(f"`{check.name}` passes. It has no `report`, so OpenFlows sees only its exit status.")
    elif not result.tests:
        say(f"`{check.name}` runs, but found no tests.")
    else:
        counts = f"{pluralise(len(passed), 'test')} passed, {len(failed)} failed"
        say(f"`{check.name}` works: {counts}, {len(skipped)} skipped, in {result.seconds:.1f} s.")
    if skipped:
        say(f"Skipped, so they guard nothing: {format_list(skipped)}.")
    if failed:
        say(f"Failing already, so not held against a change: {format_list(failed)}.")
    return None


def print_summary(trial: summary.TrialResults, left_out: list[LeftOutGate]) -> None:
    print_list("Every change will be checked by:", summary.describe_checks(trial))
    duration = summary.format_duration(summary.estimate_review_seconds(trial))
    say(f"\nA review's checks will take about {duration}. Mutants and the critic add to that.")
    gaps = list(summary.list_gaps(trial, left_out))
    print_list("Guarantees that this repository lacks:", gaps)
    if not gaps:
        say("No guarantee is missing.")
