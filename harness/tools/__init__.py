"""The catalogue of browsers, scanners and linters that a command may ask for."""
