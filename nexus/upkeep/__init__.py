"""Tickets that nobody asks for one by one: retrospectives, promotions, and work by the clock."""
