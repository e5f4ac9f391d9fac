"""What people are shown, be it in a terminal, on the board, as metrics or in a notification.

It is all read from the store: a view runs no git and asks no code host.
"""
