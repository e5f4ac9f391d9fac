"""The `openflows` command."""
