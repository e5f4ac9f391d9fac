"""Keeps tickets and the code host in step: reads what people do, and posts each status."""
