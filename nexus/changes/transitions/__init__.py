"""Pure functions from a change's ticket and an event to the next ticket."""
