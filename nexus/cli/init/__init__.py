"""`init`: write `openflows.toml`, try it in a real sandbox, and offer what it needs."""
