"""One review, for a terminal, for Markdown and for SARIF."""
