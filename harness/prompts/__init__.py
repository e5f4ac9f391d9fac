"""The prompt library: its files at one commit, its skills, and template rendering."""
