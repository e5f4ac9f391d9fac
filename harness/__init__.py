"""What every role stands on: records, the store, workspaces, runtimes and checks."""
