"""What FORGE and SENTINEL share about a code change: its scope, frozen tests and pushes."""
