"""The agent CLIs that can play a role."""
