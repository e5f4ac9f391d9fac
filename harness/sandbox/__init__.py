"""Isolated execution of commands: the Workspace protocol and its providers."""
