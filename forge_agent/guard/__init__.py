"""FORGE's shell guard. It gives an agent quick feedback; the sandbox is the boundary."""
