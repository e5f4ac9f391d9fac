"""Gitea as a code host."""
