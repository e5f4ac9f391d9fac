"""FOLDED: needs a docstring."""
