"""Run one step of a ticket: the engine, the attempt, and the agent's session."""
