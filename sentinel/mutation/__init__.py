"""Mutation testing: break the changed code on purpose, and see whether a test notices."""
