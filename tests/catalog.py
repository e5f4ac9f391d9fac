"""The flows and steps of the program as it ships."""

import nexus.app  # noqa: F401 (it registers the features)
from nexus.feature import get_catalog

CATALOG = get_catalog()
CHANGE = CATALOG.flows["change"]
