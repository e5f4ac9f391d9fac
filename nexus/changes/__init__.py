"""The life of a code change, from its plan to its merge."""
