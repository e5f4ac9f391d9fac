"""A bundled sample that runs the whole job without a key."""
