"""`openflows mcp`: the operations as tools for a person's own agent, on any operating system."""
