"""Keep the text of frozen tests, so that an edit of one can be shown, whatever is amended."""

import difflib
import json

from harness.checks.comparison import Comparison
from harness.checks.red import FrozenTestEdit, edited_frozen_tests
from harness.records.change import FrozenTestEdits, RedProof
from harness.steps.dossier import Dossier
from harness.text import one_line


def with_sources(dossier: Dossier, comparison: Comparison, proof: RedProof) -> RedProof:
    """`proof` adds to the ticket's present one, whose texts stay as they were frozen."""
    red = dossier.change.red
    texts = {
        test.key: test.text
        for test in comparison.tests.changed
        if proof.frozen.get(test.key) == test.fingerprint
    }
    texts |= _sources(dossier, red) if red else {}
    return proof.but(sources=dossier.keep(json.dumps(texts, sort_keys=True)) if texts else "")


def edits_since_frozen(dossier: Dossier, comparison: Comparison) -> list[FrozenTestEdit]:
    """Under any of the ticket's contracts. Each is told against its earliest version."""
    edits: dict[str, FrozenTestEdit] = {}
    for proof in reversed(dossier.change.red_proofs):
        edited = edited_frozen_tests(comparison, proof.frozen)
        sources = _sources(dossier, proof) if edited else {}
        for test, now in edited.items():
            before = sources.get(test, "").splitlines()
            after = [line for definition in now for line in definition.text.splitlines()]
            old, new = (f"{one_line(test)} ({when})" for when in ("as frozen", "now"))
            diff = "\n".join(difflib.unified_diff(before, after, old, new, lineterm=""))
            edits[test] = FrozenTestEdit(test, " ".join(d.fingerprint for d in now), diff)
    return sorted(edits.values())


def edits_for_the_plan_gate(dossier: Dossier) -> FrozenTestEdits | None:
    if not dossier.change.red_proofs:
        return None
    if not (edits := edits_since_frozen(dossier, dossier.compare(dossier.head))):
        return None
    return FrozenTestEdits(
        fingerprints={edit.test: edit.fingerprint for edit in edits},
        diff=dossier.keep("\n".join(edit.diff for edit in edits)),
    )


def _sources(dossier: Dossier, proof: RedProof) -> dict[str, str]:
    return dict(json.loads(dossier.recall(proof.sources))) if proof.sources else {}
