"""Show a discovery's stories in Linear, and start those that a person moves there."""
