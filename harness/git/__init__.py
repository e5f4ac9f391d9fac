"""Git on the host, in repositories that no agent can write to."""
