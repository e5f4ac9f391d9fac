"""Intake, the crew of workers, the reconciler and the merge step."""
