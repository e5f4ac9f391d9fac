"""The reference's exit statuses and size limits are the product's own."""

import re

from harness.base import errors
from harness.channel import client
from harness.checks import selection
from harness.checks.reports import go_json, parser
from harness.config import mirrors, parsing
from harness.contracts import contract
from harness.gateway import provider_client
from harness.git import changelog_merge, tree_merge
from harness.hosts import markdown
from harness.languages import grammar
from harness.runner import attempt_log, command
from harness.store import blobs
from harness.tickets import checkpoint
from harness.tickets.ticket import (
    BLOCKED,
    CANCELLED,
    INCOMPLETE,
    Gate,
    PendingStep,
    ResumePoint,
    Ticket,
)
from harness.workspaces import clones
from nexus.cli import remote
from nexus.features.discovery import intake as discoveries
from nexus.features.discovery.documents import stories
from nexus.onboarding.gates import expansion
from nexus.protocol import tasks
from nexus.views.progress import exit_status
from sentinel import critic
from sentinel.routine import classification
from tests.manual.reference import rows

UNITS = {"": 1, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "minutes": 60}


def figures(cell):
    found = re.findall(r"(\d[\d,]*)(?: (Ki|Mi|Gi|minutes))?", cell)
    return [{int(number.replace(",", "")) * UNITS[unit]} for number, unit in found]


def test_the_size_limits():
    texts = {tasks.MAX_TASK_BYTES, contract.MAX_CONTRACT_BYTES, critic.MAX_REPORT_BYTES}
    large = {clones.MAX_BUNDLE_BYTES, parser.MAX_REPORT_BYTES}

    assert [figures(limit) for _, limit in rows("Size limits")] == [
        [texts, {contract._MAX_LINES}],
        [{command.MAX_NOTE_CHARACTERS}],
        [{parsing.MAX_DOCUMENT_BYTES, client.MAX_MESSAGE_BYTES}, {parsing._MAX_DOTS}],
        [{discoveries.MAX_SOURCES}, {discoveries.MAX_SOURCE_BYTES}],
        [{parsing.MAX_DOCUMENT_BYTES}, {stories.MAX_STORIES}],
        [large, {parser.MAX_TESTS}, {go_json._MAX_LINE}],
        [{checkpoint.MAX_PART_BYTES}],
        [{blobs.MAX_TICKET_BYTES}],
        [{attempt_log.MAX_LOG_CHARACTERS}],
        [{clones.SETUP_SECONDS}],
        [{provider_client.MAX_REPLY_BYTES, remote.MAX_REPLY_BYTES}],
        [{markdown.MAX_MARKDOWN_CHARACTERS}],
        [{grammar.MAX_SOURCE_BYTES}],
        [{selection.MAX_NAMES}],
        [{tree_merge.MAX_SHARED_BYTES}, {changelog_merge._MAX_COMPARED}],
        [{classification.MAX_FILE_BYTES}],
        [{parsing.MAX_DOCUMENT_BYTES}, {expansion.MAX_COMMANDS}],
        [{mirrors.MAX_MIRRORS}, {mirrors.MAX_URL_CHARACTERS}],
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
