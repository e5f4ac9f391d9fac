"""Run a repository's declared checks on a tree, and read what they report."""
