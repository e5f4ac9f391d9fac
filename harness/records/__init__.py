"""Frozen, typed records: what is stored, and what people and agents write."""
