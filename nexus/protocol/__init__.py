"""The operations that a person can ask for, with their requests and responses.

A client on any operating system loads this, so it imports no store, sandbox or flow.
"""
