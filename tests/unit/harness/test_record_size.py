"""A record and a journal are kept for good, so what grows with a repository goes into blobs."""

from types import SimpleNamespace

import pytest

from harness.base.text import format_list, shorten_list
from harness.changes import frozen_tests, leaks
from harness.config.registry import build_registry
from harness.runner.engine import Engine
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import ChangeState, RedProof
from harness.tickets.evidence import Finding
from harness.tickets.ticket import Ticket
from sentinel.review import Review
from tests.catalog import CATALOG

NAMES = [f"tests/test_many.py::test_{number}" for number in range(20_000)]
HUGE = RedProof(
    commit="c", failing=NAMES, unloadable=NAMES[:9], frozen=dict.fromkeys(NAMES, "f" * 64)
)


@pytest.fixture
def context(home, store):
    ticket = Ticket(id="T-1", tenant="acme", flow="change", title="t", base="trunk", branch="b")
    return TicketContext(Engine(home, build_registry({}), CATALOG, store), ticket)


def stored_again(change):
    return ChangeState.model_validate_json(change.model_dump_json())


def test_a_red_proof_of_any_size_adds_little_and_comes_back_whole(context):
    event = frozen_tests.store_proof(context, HUGE)

    assert len(event.model_dump_json()) < 500
    assert str(event).endswith("test_2 and 20006 more")
    assert frozen_tests.load_proof(context, event.proof) == HUGE


def test_a_proof_that_the_first_release_kept_in_the_record_opens_whole(context):
    proof = HUGE.model_dump(mode="json", exclude={"sources"})
    change = ChangeState.model_validate({"red": proof, "earlier_red": [proof]})
    context.ticket = context.ticket.with_flow_data(stored_again(change))

    assert frozen_tests.list_proofs(context) == [HUGE, HUGE]


@pytest.mark.parametrize("is_inline", [False, True])
def test_the_tests_that_a_person_changed_are_no_longer_frozen(context, is_inline):
    proof = RedProof(commit="c", failing=("a",), frozen={"a": "1", "b": "2", "c": "3"})
    stored = proof if is_inline else frozen_tests.store_proof(context, proof).proof
    ref = ChangeState.model_validate({"red": stored.model_dump()}).red

    ref = ref.unfreeze(context.put_blob('["a"]'), "first").unfreeze(
        context.put_blob('["b"]'), "second"
    )

    context.ticket = context.ticket.with_flow_data(stored_again(ChangeState(red=ref)))
    expected = RedProof(commit="second", failing=(), frozen={"c": "3"})
    assert frozen_tests.load_current_proof(context) == expected


def test_any_number_of_allowed_secrets_is_one_entry_beside_those_of_the_first_release(context):
    entry = leaks.store_fingerprints(context, [SimpleNamespace(fingerprint=n) for n in NAMES])

    assert len(entry) < 100
    assert leaks._load_fingerprints(context, ["earlier", entry]) >= {"earlier", *NAMES}
    assert ChangeState(allowed_secrets=("earlier", entry)).blobs == {entry[-64:]}


def test_a_list_of_paths_is_cut_and_still_counts_them_all():
    assert format_list(shorten_list(list("abcde"))) == "a, b, c, d, e"
    assert format_list(shorten_list(list("abcdefg"))) == "a, b, c, d, 3 more"


def test_a_judgement_has_only_the_start_of_a_long_finding():
    found = [Finding(code="c", severity="reject", message="m" * 10**6, detail="d" * 10**6)] * 50
    review = Review(base="b", head="h", tree="t", found=found)

    assert len(review.reason) + sum(map(len, review.feedback)) < 100_000
