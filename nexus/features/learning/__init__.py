"""Learning: the prompt library, its benchmark, lessons, schedules and statistics."""
