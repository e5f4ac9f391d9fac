"""Small test reports in each format, and what is read from them."""

import json

from harness.checks.reports.parser import parse_report


def go(*events):
    keys = ("Action", "Test", "Output")
    rows = ({"Package": "p"} | dict(zip(keys, e.split(" ", 2), strict=False)) for e in events)
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def junit(*cases):
    return f'<testsuites><testsuite name="c">{"".join(cases)}</testsuite></testsuites>'


def case(name, inside="", more=""):
    return f'<testcase classname="c" name="{name}" {more}>{inside}</testcase>'


def cargo(count, *lines):
    head = f"     Running tests/t.rs (target/debug/deps/t-0f3a)\n\nrunning {count} tests\n"
    return head + "".join(f"{line}\n" for line in lines)


def read(report, *texts):
    return parse_report(report, [t if isinstance(t, bytes) else t.encode() for t in texts])


def outcomes(report, *texts):
    return [f"{'unloadable' if t.load_error else t.outcome} {t.id}" for t in read(report, *texts)]
