"""What goals register with the core."""

from nexus.feature import Feature
from nexus.features.goals import flow, presenter
from nexus.features.goals.child_tickets import CHILD_TEMPLATE

GOALS = Feature(flows=flow.FLOWS, steps=flow.STEPS, templates=[CHILD_TEMPLATE], ui=presenter.UI)
