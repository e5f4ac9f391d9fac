"""SENTINEL: reviews the plan, gathers evidence and gives the verdict."""
