"""The kinds of sandbox, and what they share."""
