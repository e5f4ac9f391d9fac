"""The files that people write: `registry.json` and `openflows.toml`."""
