"""Errors, text, settings and other basics. They know nothing of tickets."""
