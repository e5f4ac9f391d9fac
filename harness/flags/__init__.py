"""Feature flags: the server that holds them, and its stand-in for a workspace."""
