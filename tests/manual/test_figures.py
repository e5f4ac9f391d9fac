"""The reference's exit statuses and size limits are the product's own."""

import re

from harness import errors
from harness.channel import call, client
from harness.checks.reports import go_json, parse
from harness.records import checkpoint, contract, documents
from harness.records.ticket import (
    BLOCKED,
    CANCELLED,
    INCOMPLETE,
    Gate,
    PendingStep,
    ResumePoint,
    Ticket,
)
from harness.steps import log
from harness.store import blobs
from harness.workspaces import clones
from nexus.cli.summaries import exit_status
from nexus.engine import discoveries, intake
from nexus.flows.discovery.documents import stories
from sentinel import critic
from tests.manual.reference import rows

UNITS = {"": 1, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "minutes": 60}


def figures(cell):
    found = re.findall(r"(\d[\d,]*)(?: (Ki|Mi|Gi|minutes))?", cell)
    return [{int(number.replace(",", "")) * UNITS[unit]} for number, unit in found]


def test_the_size_limits():
    texts = {intake.MAX_TASK_BYTES, contract.MAX_CONTRACT_BYTES, critic.MAX_REPORT_BYTES}
    large = {clones.MAX_BUNDLE_BYTES, parse.MAX_REPORT_BYTES}

    assert [figures(limit) for _, limit in rows("Size limits")] == [
        [texts, {contract._MAX_LINES}],
        [{call.MAX_NOTE_CHARACTERS}],
        [{documents.MAX_DOCUMENT_BYTES, client.MAX_MESSAGE_BYTES}, {documents._MAX_DOTS}],
        [{discoveries.MAX_SOURCES}, {discoveries.MAX_SOURCE_BYTES}],
        [{documents.MAX_DOCUMENT_BYTES}, {stories.MAX_STORIES}],
        [large, {parse.MAX_TESTS}, {go_json._MAX_LINE}],
        [{checkpoint.MAX_PART_BYTES}],
        [{blobs.MAX_TICKET_BYTES}],
        [{log.MAX_LOG_CHARACTERS}],
        [{clones.SETUP_SECONDS}],
    ]


def test_the_exit_statuses():
    def listed(word):
        [status] = [int(status) for status, means in rows("Exit statuses") if word in means]
        return status

    ticket = Ticket(id="T-1", tenant="t", flow="change", title="t", base="b", branch="x")
    later = ResumePoint(state="building", work=PendingStep(step="build", role="forge"))
    blocked = ticket.replace(state=BLOCKED, suspended=later)
    waiting = ticket.replace(state="approved", gate=Gate(name="merge", subject="s"))

    assert exit_status([ticket.replace(state="merged", finished=True)]) == listed("Done")
    assert exit_status([waiting]) == listed("A person must decide")
    assert exit_status([waiting, blocked]) == listed(BLOCKED)
    for state in CANCELLED, INCOMPLETE:
        assert exit_status([ticket.replace(state=state, finished=True)]) == listed(state)
    assert (
        errors.InputError.exit_status == errors.NotAllowedError.exit_status == listed("Bad usage")
    )
    assert errors.PlatformError.exit_status == listed("The environment")
