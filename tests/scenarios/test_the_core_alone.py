"""The core needs no feature, and merges nothing that needs one."""

import sys

import pytest

from harness.base.errors import NotAllowedError
from harness.config.registry import build_registry
from harness.tickets.change import ChangeState, ReviewOutcome, review_subject
from harness.tickets.story import StoryProgress
from harness.tickets.ticket import Ticket
from nexus import registration
from nexus.changes.catalog import build_catalog
from nexus.changes.transitions.review import advance_to_merge

CORE_ALONE = """
import sys
sys.modules["nexus.features"] = None  # so that importing one fails
from nexus.changes.catalog import build_catalog
from nexus.app import main
from nexus.registration import register

register(lambda: build_catalog([]))
main()
"""
STORY = StoryProgress(id="S1", version="", criteria={}, flag="")


def test_a_ticket_is_merged_with_no_feature_registered(world):
    world.command = [sys.executable, "-c", CORE_ALONE]
    world.play("weeks")

    assert world.run("weeks").states == ["merged"]
    assert "return 1" in (world.repo.path / "weeks.py").read_text()


@pytest.mark.parametrize(("story", "in_library"), [(STORY, False), (None, True)])
def test_a_change_whose_feature_is_missing_does_not_merge(monkeypatch, story, in_library):
    monkeypatch.setattr(registration, "load_catalog", lambda: build_catalog([]))
    ticket = Ticket(id="T-1", tenant="acme", flow="change", title="t", base="trunk", branch="b")
    review = ReviewOutcome(subject=review_subject(ticket), verdict="approve", review="")
    ticket = ticket.with_flow_data(ChangeState(story=story, review=review))

    with pytest.raises(NotAllowedError, match="does not have"):
        advance_to_merge(ticket.replace(in_library=in_library), build_registry({}))
