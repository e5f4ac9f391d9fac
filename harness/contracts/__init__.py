"""Parse `CONTRACT.md`: the goal, criteria and files that a change promises."""
