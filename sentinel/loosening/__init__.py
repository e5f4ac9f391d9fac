"""Find the old tests that a change makes easier to pass."""
