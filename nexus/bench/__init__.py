"""The benchmark: a standing suite, through the real pipeline, graded by tests that no agent saw."""
