"""The `openflows` program: the core, and its features. No other module names a feature."""

from typing import TYPE_CHECKING

from nexus.cli.main import main
from nexus.registration import register

if TYPE_CHECKING:
    from harness.runner.engine import FlowCatalog


def load_catalog() -> "FlowCatalog":
    from nexus.changes.catalog import build_catalog
    from nexus.features.discovery.feature import DISCOVERY
    from nexus.features.goals.feature import GOALS
    from nexus.features.learning.feature import LEARNING

    return build_catalog([GOALS, DISCOVERY, LEARNING])


register(load_catalog)
__all__ = ["main"]

if __name__ == "__main__":
    main()
