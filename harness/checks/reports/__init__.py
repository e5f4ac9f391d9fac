"""Per-test outcomes from a runner's report, one module for each format."""
