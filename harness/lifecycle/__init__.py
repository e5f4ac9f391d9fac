"""Pure decisions: what an event does to a ticket, and which step gets a slot."""
