"""The transition tables."""
