"""Feature flags: the Unleash client, and a stub server for workspaces."""
