"""Goals, discovery and learning. Each registers with the core through `nexus.feature`."""
