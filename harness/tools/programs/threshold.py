"""Fail unless numbers in a JSON report keep their limits, as in 'latency.p99 <= 200'."""

import argparse
import json
import operator
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jmespath
from jmespath.exceptions import JMESPathError

from harness.tools.programs.exit_status import CheckFailedError, report_problems, run_main

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_LIMIT = re.compile(rf"(.+?)\s*({'|'.join(_COMPARISONS)})\s*(-?\d*\.?\d+(?:e-?\d+)?)")


class ToolReportThreshold(NamedTuple):
    path: str  # in JMESPath
    comparison: str
    bound: str


def _parse_threshold(text: str) -> ToolReportThreshold:
    if not (match := _LIMIT.fullmatch(text.strip())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a path, a comparison and a number")
    return ToolReportThreshold(*match.groups())


def _find_breaches(report: object, limit: ToolReportThreshold) -> Iterator[str]:
    """Yield each breach of the limit. A value that is missing, or not a number, is one."""
    path, comparison, bound = limit
    try:
        found = jmespath.search(path, report)
    except JMESPathError as error:
        yield f"{path} cannot be looked up: {' '.join(str(error).split())[:200]}"
        return
    for value in found if isinstance(found, list) and found else [found]:
        if type(value) not in (int, float):
            yield f"{path} is no number in the report, but {json.dumps(value)[:80]}"
        elif value != value or not _COMPARISONS[comparison](value, float(bound)):
            yield f"{path} is {value}, and must be {comparison} {bound}"
        else:
            print(f"{path} is {value}, which is {comparison} {bound}")


def main() -> None:
    parser = argparse.ArgumentParser("threshold", description=__doc__)
    parser.add_argument("report", metavar="FILE", help="- for standard input")
    parser.add_argument("limits", nargs="+", type=_parse_threshold, metavar="'JMESPATH OP NUMBER'")
    options = parser.parse_args()
    piped = options.report == "-"
    content = sys.stdin.buffer.read() if piped else Path(options.report).read_bytes()
    try:
        report = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise CheckFailedError(f"The report is not JSON: {error}") from None
    report_problems(
        [b for limit in options.limits for b in _find_breaches(report, limit)], "in the report"
    )


if __name__ == "__main__":
    run_main(main)
