"""The merge queue: one for each base branch, on every code host."""
