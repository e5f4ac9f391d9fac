"""Say what a configuration checks, how long that takes, and what it cannot guarantee."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.base.text import format_list, pluralise
from harness.checks.self_test import SelfTestOutcome
from harness.config.repo_config import CONFIG_FILE, Check, RepoConfig
from harness.tickets.evidence import CheckResult
from nexus.onboarding.gates.records import LeftOutGate


@dataclass(frozen=True)
class TrialResults:
    config: RepoConfig
    results: Mapping[str, CheckResult]
    self_tests: Mapping[str, SelfTestOutcome]  # of the checks that run tests
    setup_seconds: float
    missing_tests: str = ""  # says so, if the checks run too few of those in the source
    unnamed_tests: Sequence[str] = ()  # in the source, of which at most their program is reported

    @property
    def linters(self) -> list[Check]:
        return [check for check in self.config.checks if check.name not in self.self_tests]


def describe_checks(trial: TrialResults) -> Iterator[str]:
    for check in trial.config.checks:
        result = trial.results[check.name]
        if check.report != "none":
            what = f"{pluralise(len(result.ids_with('passed')), 'passing test')}, one by one"
        else:
            what = "its exit status"
        is_caught = trial.self_tests.get(check.name) == "reported"
        what += "; it reported a failure that was planted" if is_caught else ""
        what += "; it also formats FORGE's files" if check.format else ""
        yield f"{check.name}: {what}"


def estimate_review_seconds(trial: TrialResults) -> float:
    """A suite usually runs whole twice and in part twice, each time after `setup`."""
    suites = (4 * trial.setup_seconds + 2 * trial.results[n].seconds for n in trial.self_tests)
    linters = trial.linters
    # Those that are marked as `lint` share one workspace.
    setups = sum(not check.lint for check in linters) + any(check.lint for check in linters)
    linting = sum(trial.results[check.name].seconds for check in linters)
    return sum(suites) + setups * trial.setup_seconds + linting


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    return f"{round(seconds / 60)} minutes"


def list_gaps(trial: TrialResults, left_out: list[LeftOutGate]) -> Iterator[str]:
    if trial.missing_tests:
        yield f"{trial.missing_tests} To run them, mend `setup` or `run` in {CONFIG_FILE}."
    if trial.unnamed_tests:
        yield (
            f"No report names {format_list(list(trial.unnamed_tests), 3)}. If such a test runs, it "
            "is inside a program, where a change can skip it unseen."
        )
    for check in (check for check in trial.config.checks if check.name in trial.self_tests):
        name, result = f"`{check.name}`", trial.results[check.name]
        if check.report == "none":
            yield f"{name} has no `report`, so a test that a change skips or drops can go unseen."
        elif not result.ids_with("passed"):
            yield f"No test passes in {name}, so nothing guards what the code does today."
        if trial.self_tests[check.name] == "missed":
            yield f"{name} did not report a planted failure, so it may not report a real one."
        elif trial.self_tests[check.name] == "unavailable":
            yield (
                f"No failure could be planted in {name}, so a change that silences its test "
                "runner would go unseen."
            )
        if result.is_incomplete:
            yield f"Some tests of {name} do not load, so not all that passed before is known."
        for outcome, noun in ("failed", "failing test"), ("skipped", "skipped test"):
            if count := sum(test.outcome == outcome for test in result.tests):
                yield f"{name} has {pluralise(count, noun)}, which cannot guard anything."
    if names := list(dict.fromkeys(gate.name for gate in left_out)):
        yield f"A change is not held to what was left out: {format_list(names)}."
    elif not trial.linters:
        yield "No formatter, linter or type checker has a check of its own."


def group_left_out(left_out: list[LeftOutGate]) -> Iterator[str]:
    groups: dict[tuple[str, str], list[str]] = {}
    for gate in left_out:
        groups.setdefault((gate.source, gate.reason), []).append(gate.name)
    for (source, reason), names in groups.items():
        yield f"{format_list(names, 20)} ({source}): {reason.rstrip('.')}."
