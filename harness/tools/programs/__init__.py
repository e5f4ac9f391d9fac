"""Programs that run inside a sandbox. They import only each other and their tool's packages."""
