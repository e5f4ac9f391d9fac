"""The journal stores each event's kind, so none may change or go."""

from harness.tickets.events import Event
from tests.catalog import CATALOG
from tests.faults.aftermath import subclasses

KINDS = """
abandoned adopted advised answered approval_dismissed approved_in_advance architect_asked asked
assigned attempt_failed attested awaiting base_merged_in base_renamed blocked blockers_changed
build_restarted cancelled capped changes_requested checked checked_out ci_failed ci_needs_decision
ci_recovered ci_rerun claimed commissioned commits_saved committing concluded consulted
contract_approved contract_proposed criterion_begun criticised decided declined deployed
discussion_read ended failures_excused faulted fell_short filed founded gate_reached given_up
graphed guidance_given handed_back handed_off held interrupted landing lessons_filed merged
merged_elsewhere numbered objected observed offered opined ordering paused person_pushed phase_set
pinned planned postponed prompted published pull_request_opened put_on_hold read readied red_proved
reflected released result_submitted resumed retired retried returned reviewed rules_changed scanned
scored set_out signed_off submitted summoned thread_answered turned_off turned_on unpaused verified
weighed withheld woken workflows_updated written
"""


def test_no_event_has_a_text_that_an_inherited_method_would_hide():
    hidden = [e for e in subclasses(Event) if e._text and e.__str__ is not Event.__str__]

    assert [event for event in hidden if "__str__" not in vars(event)] == []


def test_the_kinds_are_those_that_releases_have_stored():
    assert CATALOG.flows  # whose import defines every event
    events = [event for event in subclasses(Event) if not event.__module__.startswith("tests")]

    assert {event.kind for event in events} - {""} == set(KINDS.split())
