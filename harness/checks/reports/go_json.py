"""Parse the events of `go test -json`."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.checks.reports.common import strip_colours
from harness.tickets.evidence import CheckOutcome, TestResult

_ENDINGS: dict[str, CheckOutcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_MAX_LINE = 1 << 20  # Go splits long output over many events

_Ending = CheckOutcome | None  # None: it started and has not ended


def parse(text: str) -> Iterator[TestResult]:
    runs: dict[str, list[_GoPackageRun]] = defaultdict(list)
    output: dict[tuple[str, str], list[str]] = defaultdict(list)
    compiler: dict[str, list[str]] = defaultdict(list)
    failed_builds: dict[str, str] = {}
    for event in _parse_events(text):
        action, printed = event["Action"], event.get("Output", "")
        if "Package" not in event:
            compiler[event.get("ImportPath", "")].append(printed)
            continue
        package, name = event["Package"], event.get("Test", "")
        if not printed.startswith("=== "):
            output[package, name].append(printed)
        if "FailedBuild" in event:
            failed_builds[package] = event["FailedBuild"]
        earlier = runs[package]
        if not earlier or action == "start" or (earlier[-1].ending and action != "output"):
            earlier.append(_GoPackageRun())
        earlier[-1].read(action, name)
    if not runs:
        raise ValueError("it holds no event of `go test -json`")
    for package, its_runs in runs.items():
        by_test: dict[tuple[str, int], list[_Ending]] = defaultdict(list)
        for run in its_runs:
            for test, some in run.list_endings():
                by_test[test] += some
        for (name, _), endings in by_test.items():
            outcome = _combine_endings(endings)
            cause = compiler[failed_builds[package]][:20] if package in failed_builds else []
            lines = [*(line[:1000] for line in cause), *output[package, name]]
            lines += [] if all(endings) else ["Its process ended before it did."]
            yield TestResult(
                suite=package,
                name=name or "(package)",
                outcome=outcome,
                message="".join(lines) if outcome == "failed" else "",
                load_error=not name,
            )


@dataclass(slots=True)
class _GoPackageRun:
    """One run of a package's test program."""

    ending: _Ending = None
    tests: dict[str, list[_Ending]] = field(default_factory=dict)  # for each time that it ran

    def read(self, action: str, name: str) -> None:
        if not name:
            self.ending = _ENDINGS.get(action, self.ending)
        elif action == "run":
            self.tests.setdefault(name, []).append(None)
        elif action in _ENDINGS:
            endings = self.tests.setdefault(name, [None])
            endings[-1] = "failed" if endings[-1] == "failed" else _ENDINGS[action]

    def list_endings(self) -> Iterator[tuple[tuple[str, int], Sequence[_Ending]]]:
        """Yield each test's endings, by name and copy number. The package itself has no name."""
        if not self.ending:
            raise ValueError("it was cut short")
        # `-count` repeats every test equally often. A name that comes up more often than the
        # others belongs to two tests: one in the package, and one in its `_test` package.
        counts = {n: len(e) for n, e in self.tests.items() if n.startswith("Test") and "/" not in n}
        repeats = min(counts.values(), default=0)
        is_explained = False
        for name, endings in self.tests.items():
            if name.startswith("Benchmark") and self.ending == "passed":
                endings = [ending or "passed" for ending in endings]  # it has no event for that
            is_explained = is_explained or _combine_endings(endings) == "failed"
            copies = 2 if counts.get(name) == 2 * repeats else 1
            for place in range(copies):
                yield (name, place), endings[place::copies]
        if self.ending == "failed" and not is_explained:
            yield ("", 0), ["failed"]


def _combine_endings(endings: Sequence[_Ending]) -> CheckOutcome:
    """Go repeats a test but never retries one, so one failure is enough, as it is for Go.

    A test that starts and never ends has failed: its process died.
    """
    if "failed" in endings or None in endings:
        return "failed"
    return "passed" if endings[-1] == "passed" else "skipped"


def _parse_events(text: str) -> Iterator[dict[str, str]]:
    # Not `splitlines`: it also breaks at a lone CR, which the limit on lines does not count.
    for line in io.StringIO(strip_colours(text), newline="\n"):
        if len(line) > _MAX_LINE:
            raise ValueError(f"it has a line of more than {_MAX_LINE >> 20} MiB")
        try:
            event = json.loads(line)
        except (ValueError, RecursionError) as error:
            if line.startswith("{") and not line.endswith("\n"):
                raise ValueError("it was cut short") from error
            # Before Go 1.24, a package that does not build is reported outside the events.
            words = line.split()
            if words[:1] == ["FAIL"] and words[-1:] == ["failed]"]:
                yield {"Action": "fail", "Package": words[1], "Output": " ".join(words)}
            continue
        if isinstance(event, dict) and isinstance(event.get("Action"), str):
            yield {key: value for key, value in event.items() if isinstance(value, str)}
