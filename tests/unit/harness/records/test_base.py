import pytest
from pydantic import ValidationError

from harness.tickets.ticket import Ticket

TICKET = Ticket(id="T-1", tenant="acme", flow="change", title="t", base="trunk", branch="b")


@pytest.mark.parametrize("change", [{"stat": "blocked"}, {"round": "two"}, {"feedback": "text"}])
def test_a_copy_with_a_misspelt_field_or_a_wrong_type_is_refused(change):
    with pytest.raises(ValidationError):
        TICKET.replace(**change)


def test_a_copy_differs_only_in_what_was_changed():
    copy = TICKET.replace(round=2).replace(feedback=["Mend it."])

    assert copy.model_dump() == TICKET.model_dump() | {"round": 2, "feedback": ("Mend it.",)}
