"""Read-only views of the store, for the terminal, the board, metrics and notifications."""
