"""The benchmark: a suite of cases, run as real tickets and graded by hidden tests."""
