"""The commands that the critic has the platform run: its probes, and its findings."""
