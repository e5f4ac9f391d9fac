"""Intake, the crew of workers and the reconciler."""
