"""Turns what people ask for into tenants, tickets and decisions."""
