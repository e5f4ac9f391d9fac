"""Probes: each takes a change and its check runs, may run more, and yields findings."""
