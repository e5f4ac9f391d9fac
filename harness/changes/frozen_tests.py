"""Keep red proofs, and the text of their frozen tests, so that an edit of one can be shown."""

import difflib
import json

from harness.base.text import format_list, one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.red_run import FrozenTestEdit, find_edited_frozen_tests
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import FrozenTestEdits, RedProof, RedProofRef, RedProved


def store_proof(context: TicketContext, proof: RedProof) -> RedProved:
    blob = context.put_blob(proof.model_dump_json())
    return RedProved(
        proof=RedProofRef(commit=proof.commit, blob=blob, sources=proof.sources),
        summary=format_list(proof.failing + proof.unloadable, 3),
    )


def load_proof(context: TicketContext, ref: RedProofRef) -> RedProof:
    proof = ref.inline or RedProof.model_validate_json(context.get_blob(ref.blob))
    for tests in ref.thawed:
        proof = proof.unfreeze(set(json.loads(context.get_blob(tests))), ref.commit)
    return proof


def current_proof(context: TicketContext) -> RedProof | None:
    ref = context.change.red
    return load_proof(context, ref) if ref else None


def all_proofs(context: TicketContext) -> list[RedProof]:
    """Under any of the ticket's contracts, the oldest first."""
    return [load_proof(context, ref) for ref in context.change.red_proofs]


def attach_sources(context: TicketContext, comparison: ChangeTrees, proof: RedProof) -> RedProof:
    """`proof` adds to the ticket's present one, whose texts stay as they were frozen."""
    red = current_proof(context)
    texts = {
        test.key: test.text
        for test in comparison.tests.changed
        if proof.frozen.get(test.key) == test.fingerprint
    }
    texts |= _load_sources(context, red) if red else {}
    return proof.replace(
        sources=context.put_blob(json.dumps(texts, sort_keys=True)) if texts else ""
    )


def edits_since_frozen(context: TicketContext, comparison: ChangeTrees) -> list[FrozenTestEdit]:
    """Under any of the ticket's contracts. Each is told against its earliest version."""
    edits: dict[str, FrozenTestEdit] = {}
    for proof in reversed(all_proofs(context)):
        edited = find_edited_frozen_tests(comparison, proof.frozen)
        sources = _load_sources(context, proof) if edited else {}
        for test, now in edited.items():
            before = sources.get(test, "").splitlines()
            after = [line for definition in now for line in definition.text.splitlines()]
            old, new = (f"{one_line(test)} ({when})" for when in ("as frozen", "now"))
            diff = "\n".join(difflib.unified_diff(before, after, old, new, lineterm=""))
            edits[test] = FrozenTestEdit(test, " ".join(d.fingerprint for d in now), diff)
    return sorted(edits.values())


def edits_for_plan_gate(context: TicketContext) -> FrozenTestEdits | None:
    if not context.change.red_proofs:
        return None
    if not (edits := edits_since_frozen(context, context.compare(context.head))):
        return None
    return FrozenTestEdits(
        fingerprints_blob=context.put_blob(
            json.dumps({edit.test: edit.fingerprint for edit in edits})
        ),
        diff=context.put_blob("\n".join(edit.diff for edit in edits)),
    )


def shown_fingerprints(context: TicketContext) -> dict[str, str]:
    """Of the edits that went to the plan gate with the latest contract."""
    edits = context.change.frozen_edits
    if edits and edits.fingerprints_blob:
        return dict(json.loads(context.get_blob(edits.fingerprints_blob)))
    return edits.fingerprints if edits else {}


def _load_sources(context: TicketContext, proof: RedProof) -> dict[str, str]:
    return dict(json.loads(context.get_blob(proof.sources))) if proof.sources else {}
