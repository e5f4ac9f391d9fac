"""Linear as a tracker."""

from nexus.features.discovery.linear.api import LinearTracker

__all__ = ["LinearTracker"]
