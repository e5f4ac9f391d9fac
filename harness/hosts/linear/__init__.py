"""Linear as a tracker."""

from harness.hosts.linear.adapter import LinearTracker

__all__ = ["LinearTracker"]
