import pytest

from harness.base.errors import NotAllowedError
from nexus.features.discovery.revisions import apply_notes, check_revision
from tests.discovery import SampleDiscovery, documents


@pytest.fixture
def sample():
    made = SampleDiscovery()
    made.project = made.project.replace(covers=("answers", "canvas", "empathy"))
    return made


def noted(sample, notes):
    sample.project = sample.project.with_artifacts(apply_notes(sample.project, notes))


def errors(sample, **changes):
    return [
        str(e) for e in check_revision(sample.draft("empathy", documents()["empathy"] | changes))
    ]


P1, P2 = documents()["empathy"]["pains"]


@pytest.mark.parametrize(
    ("notes", "named"),
    [
        ("P2: too broad", {"empathy": ("P2",)}),
        ("- **p1** and `L3`: no\nIt is like this: never.", {"empathy": ("P1",), "canvas": ("L3",)}),
        ("Canvas: again\r\nempathy.says: more", {"canvas": ("*",), "empathy": ("says",)}),
        ("E3: that is not what they said", {"evidence": ("E3",)}),
        ("S1.AC2: stricter", {"S1": ("AC2",)}),
    ],
)
def test_notes_name_parts_or_whole_artifacts(sample, notes, named):
    assert {name: a.named for name, a in apply_notes(sample.project, notes).items()} == named


@pytest.mark.parametrize(
    ("notes", "words"),
    [
        ("The evidence for P2 is thin", "Begin the notes with"),
        ("P9: no", "`P9` names nothing"),
        ("AC1: no", "could be S1.AC1, S2.AC1"),
        ("idea: smaller", "No model writes idea"),
    ],
)
def test_notes_that_name_nothing_are_refused(sample, notes, words):
    with pytest.raises(NotAllowedError, match=words):
        apply_notes(sample.project, notes)


def test_with_one_artifact_at_the_gate_notes_need_name_nothing(sample):
    project = sample.project.replace(covers=("idea", "verdict"))
    assert list(apply_notes(project, "Too hopeful.")) == ["verdict"]


def test_notes_change_only_the_parts_that_they_name(sample):
    noted(sample, "P2: split it")
    assert not errors(sample, pains=[P1, P2 | {"text": "New"}, P2 | {"id": "P3", "text": "More"}])
    assert errors(sample, pains=[P2], customer="Anyone") == [
        "`customer` must stay as it is: the notes do not name it.",
        "`P1` must stay as it is: the notes do not name it.",
    ]


def test_ids_never_shift(sample):
    assert errors(sample, pains=[P2 | {"id": "P1"}]) == ["`P1` was P2. Ids never shift."]


def test_an_id_is_never_used_for_another_part(sample):
    sample.put("empathy", documents()["empathy"] | {"pains": [P1]})
    assert "another part's id" in errors(sample, pains=[P1, P2 | {"text": "New"}])[0]


def test_a_persons_edit_stays_until_their_notes_name_it(sample):
    sample.change("empathy", theirs=("P1", "P3"))
    changed = [P1 | {"text": "New"}, P2]
    noted(sample, "empathy: shorter")
    assert errors(sample, pains=[*changed, P2 | {"id": "P3", "text": "Back"}]) == [
        "`P1` must stay as it is: a person edited it.",
        "`P3` must stay out: a person edited it.",
    ]
    noted(sample, "P1: shorter")
    assert not errors(sample, pains=changed)
