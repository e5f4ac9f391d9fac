"""The schema and the validator of each kind of artifact."""
