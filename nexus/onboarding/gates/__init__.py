"""Find a repository's own formatters, linters and type checkers, and make checks of them."""
