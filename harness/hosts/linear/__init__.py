"""Linear as a tracker."""

from harness.hosts.linear.adapter import Linear

__all__ = ["Linear"]
