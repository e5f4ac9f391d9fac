"""The events of `go test -json`."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator

from harness.records.evidence import Outcome, TestResult

_ENDINGS: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_MAX_LINE_BYTES = 1 << 20  # Go splits long output over many events


def parse(document: bytes) -> Iterator[TestResult]:
    outcomes: dict[tuple[str, str], Outcome | None] = {}  # None: it started and has not ended
    output: dict[tuple[str, str], list[str]] = defaultdict(list)
    compiler: dict[str, list[str]] = defaultdict(list)
    failed_builds: dict[str, str] = {}
    for event in _events(document):
        action, said = event["Action"], event.get("Output", "")
        if "Package" not in event:
            compiler[event.get("ImportPath", "")].append(said)
            continue
        package, name = key = event["Package"], event.get("Test", "")
        outcomes.setdefault((package, ""), None)
        if not said.startswith("=== "):
            output[key].append(said)
        if "FailedBuild" in event:
            failed_builds[package] = event["FailedBuild"]
        # With `-count`, a test runs several times, and one failure is enough.
        if outcomes.setdefault(key, None) != "failed" and action in (*_ENDINGS, "run"):
            outcomes[key] = _ENDINGS.get(action)
    if not outcomes:
        raise ValueError("it holds no event of `go test -json`")
    if any(not name and not outcome for (_, name), outcome in outcomes.items()):
        raise ValueError("it was cut short")
    # A test that starts and never ends has failed: its process died.
    explained = {p for (p, name), o in outcomes.items() if name and o in ("failed", None)}
    for (package, name), ending in outcomes.items():
        outcome = ending or "failed"
        if name or (outcome == "failed" and package not in explained):
            cause = compiler[failed_builds[package]][:20] if package in failed_builds else []
            lines = [*(line[:1000] for line in cause), *output[package, name]]
            lines += [] if ending else ["Its process ended before it did."]
            yield TestResult(
                suite=package,
                name=name or "(package)",
                outcome=outcome,
                message="".join(lines) if outcome == "failed" else "",
                load_error=not name,
            )


def _events(document: bytes) -> Iterator[dict[str, str]]:
    # Not `splitlines`, which also breaks at a lone CR, and the limit on lines counts no such one.
    for line in io.BytesIO(document):
        if len(line) > _MAX_LINE_BYTES:
            raise ValueError(f"it has a line of more than {_MAX_LINE_BYTES >> 20} MiB")
        try:
            event = json.loads(line)
        except (ValueError, RecursionError) as error:
            if line.startswith(b"{") and not line.endswith(b"\n"):
                raise ValueError("it was cut short") from error
            # Before Go 1.24, a package that does not build is reported outside the events.
            words = line.decode(errors="replace").split()
            if words[:1] == ["FAIL"] and words[-1:] == ["failed]"]:
                yield {"Action": "fail", "Package": words[1], "Output": " ".join(words)}
            continue
        if isinstance(event, dict) and isinstance(event.get("Action"), str):
            yield {key: value for key, value in event.items() if isinstance(value, str)}
