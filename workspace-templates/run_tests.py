"""Run the unittest suite in `tests/` and print TAP, with nothing installed."""

import contextlib
import sys
import unittest


def cases(suite):
    for each in suite:
        yield from cases(each) if isinstance(each, unittest.TestSuite) else [each]


found, is_green = list(cases(unittest.defaultTestLoader.discover("tests"))), True
print(f"1..{len(found)}")
for number, test in enumerate(found, start=1):
    with contextlib.redirect_stdout(sys.stderr):
        result = unittest.TestSuite([test]).run(unittest.TestResult())
    is_green &= result.wasSuccessful()
    status = "ok" if result.wasSuccessful() else "not ok"
    print(f"{status} {number} - {test.id()}{' # SKIP' * bool(result.skipped)}")
    for _, trace in (result.failures + result.errors)[:1]:
        print(f"  ---\n  message: {trace.strip().splitlines()[-1]}\n  ...")
sys.exit(not is_green)
