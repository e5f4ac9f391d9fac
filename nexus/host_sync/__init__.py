"""Keeps tickets and the code host in step: reads what people do there, and posts each ticket's status."""
