"""The events of `go test -json`."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator

from harness.records.evidence import Outcome, TestResult

_ENDINGS: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}


def parse(document: bytes) -> Iterator[TestResult]:
    # Whatever starts and never ends has failed: its process died.
    outcomes: dict[tuple[str, str], Outcome] = {}
    failed_once: set[tuple[str, str]] = set()
    output: dict[tuple[str, str], deque[str]] = defaultdict(lambda: deque(maxlen=30))
    for event in _events(document):
        package = event.get("Package") or event.get("ImportPath", "").partition(" ")[0]
        key, action = (package, event.get("Test", "")), event["Action"]
        output[key].append(event.get("Output", ""))
        if action in _ENDINGS:
            if action == "fail":
                failed_once.add(key)
            outcomes[key] = "failed" if key in failed_once else _ENDINGS[action]
        elif "Package" in event:
            outcomes.setdefault(key, "failed")
            outcomes.setdefault((package, ""), "failed")
    if not outcomes:
        raise ValueError("it holds no event of `go test -json`")
    explained = {package for (package, name), o in outcomes.items() if name and o == "failed"}
    for (package, name), outcome in outcomes.items():
        if name or (outcome == "failed" and package not in explained):
            yield TestResult(
                suite=package,
                name=name or "(package)",
                outcome=outcome,
                message="".join(output[package, name]) if outcome == "failed" else "",
                load_error=not name,
            )


def _events(document: bytes) -> Iterator[dict[str, str]]:
    for line in document.splitlines():
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            # Before Go 1.24, a package that does not build is reported outside the events.
            words = line.decode(errors="replace").split()
            if words[:1] == ["FAIL"] and words[-1:] == ["failed]"]:
                yield {"Action": "fail", "Package": words[1]}
            continue
        if isinstance(event, dict) and isinstance(event.get("Action"), str):
            yield {key: value for key, value in event.items() if isinstance(value, str)}
