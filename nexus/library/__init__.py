"""The operator's own library: a git repository, begun from the shipped templates."""
