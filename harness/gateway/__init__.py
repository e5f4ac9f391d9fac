"""A sandbox's two ways out: model calls, and the hosts that the operator listed."""
