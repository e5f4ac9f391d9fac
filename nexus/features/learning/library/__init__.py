"""The operator's own prompt library: a git repository, begun from the shipped templates."""
