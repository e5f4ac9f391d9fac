"""Look up what the installed features add to the user interface."""

from harness.store.shared import SharedStore
from harness.tickets.ticket import Ticket
from nexus.feature import installed
from nexus.ui import FeatureUi, HealthAlert, TicketPresenter


def feature_uis() -> list[FeatureUi]:
    return [feature.ui for feature in installed()]


def presenter_types() -> dict[str, type[TicketPresenter]]:
    return {flow: kind for ui in feature_uis() for flow, kind in ui.presenters.items()}


def present(ticket: Ticket) -> TicketPresenter:
    return presenter_types().get(ticket.flow, TicketPresenter)(ticket)


def quiet_steps() -> list[str]:
    return [step for ui in feature_uis() for step in ui.quiet_steps]


def list_feature_alerts(store: SharedStore) -> list[HealthAlert]:
    return [alert for ui in feature_uis() for alert in ui.find_alerts(store)]
