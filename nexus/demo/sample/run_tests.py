"""Run the unittest suite and print TAP, so that the sample needs nothing installed."""

import sys
import unittest

suite = unittest.defaultTestLoader.discover("tests")
names = [test.id() for file in suite for case in file for test in case]
result = suite.run(unittest.TestResult())
failures = {test.id(): trace for test, trace in result.failures + result.errors}
skipped = {test.id() for test, _ in result.skipped}
print(f"1..{len(names)}")
for number, name in enumerate(names, start=1):
    status = "not ok" if name in failures else "ok"
    print(f"{status} {number} - {name}{' # SKIP' if name in skipped else ''}")
    if name in failures:
        print(f"  ---\n  message: {failures[name].splitlines()[-1]}\n  ...")
sys.exit(not result.wasSuccessful())
