"""Show a discovery's stories in a tracker, and hear when a person starts one there."""
