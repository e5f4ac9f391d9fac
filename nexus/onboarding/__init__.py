"""What `init` works out about a repository and its machine."""
