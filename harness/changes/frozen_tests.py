"""Store red proofs with the text of their frozen tests, so that a later edit can be shown."""

import difflib
import json

from harness.base.text import format_list, one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.red_run import FrozenTestEdit, find_edited_frozen_tests
from harness.languages.definitions import DefinedTest
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import FrozenTestEdits, RedProof, RedProofRef
from harness.tickets.change_events import RedProved


def store_proof(context: TicketContext, proof: RedProof) -> RedProved:
    blob = context.put_blob(proof.model_dump_json())
    ref = RedProofRef(commit=proof.commit, blob=blob, sources=proof.sources)
    return RedProved(proof=ref, summary=format_list(proof.failing + proof.unloadable, 3))


def load_proof(context: TicketContext, ref: RedProofRef) -> RedProof:
    proof = ref.inline or RedProof.model_validate_json(context.get_blob(ref.blob))
    for tests in ref.thawed:
        proof = proof.unfreeze(set(json.loads(context.get_blob(tests))), ref.commit)
    return proof


def load_current_proof(context: TicketContext) -> RedProof | None:
    ref = context.change.red
    return load_proof(context, ref) if ref else None


def list_proofs(context: TicketContext) -> list[RedProof]:
    """Load the proofs under all of the ticket's contracts, the oldest first."""
    return [load_proof(context, ref) for ref in context.change.red_proofs]


def attach_sources(context: TicketContext, comparison: ChangeTrees, proof: RedProof) -> RedProof:
    """Store the frozen tests' text. A test that was frozen earlier keeps its earlier text."""
    changed = comparison.tests.changed
    texts = {t.key: t.text for t in changed if proof.frozen.get(t.key) == t.fingerprint}
    if earlier := load_current_proof(context):
        texts |= _load_sources(context, earlier)
    sources = context.put_blob(json.dumps(texts, sort_keys=True)) if texts else ""
    return proof.replace(sources=sources)


def find_extended_tests(context: TicketContext, comparison: ChangeTrees) -> dict[DefinedTest, str]:
    """Map each frozen test that has only gained lines to its frozen text, which must still pass."""
    proof = load_current_proof(context)
    edited = find_edited_frozen_tests(comparison, proof.frozen) if proof else {}
    sources = _load_sources(context, proof) if proof and edited else {}
    tests = (test for key in edited.keys() & sources for test in edited[key] if test.key == key)
    return {test: sources[test.key] for test in tests if is_extension(test, sources[test.key])}


def is_extension(test: DefinedTest, frozen: str) -> bool:
    """Whether it has all the frozen lines, in order, and still reaches its assertions."""
    lines = map(str.strip, test.text.splitlines())
    has_every_line = all(line.strip() in lines for line in frozen.splitlines() if line.strip())
    starts_alike = test.text.partition("\n")[0] == frozen.partition("\n")[0]  # no new decorator
    return (
        has_every_line and starts_alike and not (test.returns_early or test.can_bypass_assertions)
    )


def get_binding_proof(context: TicketContext, comparison: ChangeTrees) -> RedProof | None:
    """Return the current proof, with the tests that were only extended frozen as they are now."""
    proof, extended = load_current_proof(context), find_extended_tests(context, comparison)
    return proof and proof.replace(frozen=proof.frozen | {t.key: t.fingerprint for t in extended})


def is_proof_intact(context: TicketContext) -> bool:
    """Whether the head has every frozen test, as frozen or extended. True if there is no proof."""
    if not context.change.red:
        return True
    proof = get_binding_proof(context, comparison := context.compare(context.head))
    return not (proof and find_edited_frozen_tests(comparison, proof.frozen))


def list_frozen_edits(context: TicketContext, comparison: ChangeTrees) -> list[FrozenTestEdit]:
    """Diff each edited frozen test, from any contract, against its earliest version."""
    edits: dict[str, FrozenTestEdit] = {}
    extended = {test.key: text for test, text in find_extended_tests(context, comparison).items()}
    for proof in reversed(list_proofs(context)):
        edited = find_edited_frozen_tests(comparison, proof.frozen)
        sources = _load_sources(context, proof) if edited else {}
        for test, now in edited.items():
            if test in extended and extended[test] == sources.get(test):
                continue
            before = sources.get(test, "").splitlines()
            after = [line for definition in now for line in definition.text.splitlines()]
            old, new = (f"{one_line(test)} ({when})" for when in ("as frozen", "now"))
            diff = "\n".join(difflib.unified_diff(before, after, old, new, lineterm=""))
            edits[test] = FrozenTestEdit(test, " ".join(d.fingerprint for d in now), diff)
    return sorted(edits.values())


def collect_edits_for_gate(context: TicketContext) -> FrozenTestEdits | None:
    if not context.change.red_proofs:
        return None
    if not (edits := list_frozen_edits(context, context.compare(context.head))):
        return None
    fingerprints = context.put_blob(json.dumps({edit.test: edit.fingerprint for edit in edits}))
    diff = context.put_blob("\n".join(edit.diff for edit in edits))
    return FrozenTestEdits(fingerprints_blob=fingerprints, diff=diff)


def get_shown_fingerprints(context: TicketContext) -> dict[str, str]:
    """Load the fingerprints of the edits that the plan gate saw with the latest contract."""
    edits = context.change.frozen_edits
    if edits and edits.fingerprints_blob:
        return dict(json.loads(context.get_blob(edits.fingerprints_blob)))
    return edits.fingerprints if edits else {}


def _load_sources(context: TicketContext, proof: RedProof) -> dict[str, str]:
    return dict(json.loads(context.get_blob(proof.sources))) if proof.sources else {}
