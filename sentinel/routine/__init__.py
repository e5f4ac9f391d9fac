"""Show from evidence that a change is routine, so that it needs no failing test."""
