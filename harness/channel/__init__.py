"""`openflows-harness`: the thin client, and what answers it on the worker's side."""
