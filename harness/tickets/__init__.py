"""Tickets, their events, and the pure functions that apply one to the other."""
