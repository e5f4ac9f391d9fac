"""NEXUS: takes tickets in, keeps workers busy, merges, and reports to people."""
