"""Sandboxes, and the git mirror that they borrow from."""
