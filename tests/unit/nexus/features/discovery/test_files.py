from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.base.errors import InputError
from nexus.features.discovery.documents.evidence import ProductIdea
from nexus.features.discovery.state import files
from nexus.features.discovery.state.artifact_specs import get_spec
from tests.discovery import SampleDiscovery, documents

sample = cache(SampleDiscovery)
SAVED = {
    "clean": lambda text: text.encode(),
    "by Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "with no last newline": lambda text: text.rstrip().encode(),
    "with blank lines after": lambda text: f"{text}\n\n".encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_artifact_reads_back_from_its_file(way):
    for name in documents():
        document = sample().docs.get_or_none(name)
        assert files.parse(get_spec(name), SAVED[way](files.render(document))) == document


@given(st.text(max_size=200))
def test_any_text_survives_yaml(text):
    idea = ProductIdea(title="no", text=text)
    assert files.parse(get_spec("idea"), files.render(idea).encode()) == idea


def test_what_yaml_would_take_for_a_number_or_a_truth_stays_text():
    assert files.parse(get_spec("idea"), b"title: no\ntext: 1.10") == ProductIdea(
        title="no", text="1.10"
    )


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("idea", b"", "discovery/idea.yaml: `title` is missing"),
        ("idea", b"titel: x", "unknown key `titel` (did you mean `title`?)"),
        ("idea", b"title: a\ntitle: b", "line 2: the key `title` appears twice"),
        ("idea", b"title: a\n\ttext: b", "line 2: not valid YAML"),
        ("idea", b"title: a: b", "line 1: not valid YAML"),
        ("idea", b"title: &a x\ntext: *a", "aliases"),
        ("idea", b"- a list", "should hold keys and values"),
        ("idea", b"[" * 100_000, "discovery/idea.yaml"),
        ("idea", "title: caf\xe9".encode("cp1252"), "Save it as UTF-8"),
        ("idea", b"title: \0", "not valid YAML"),
        ("idea", b"#" * 300_000, "larger than the limit"),
        ("glossary", b"", "CONTEXT.md: `terms`: the list should have at least 1 item, not 0."),
        ("glossary", b"## W1: Tool", "CONTEXT.md: `terms[0].meaning`: cannot be empty."),
        ("glossary", b"## Tool\nA thing.", "CONTEXT.md: `Tool` needs an unused id"),
        ("platform", b"# X\n## Context\na\n## Context\nb", "`Context` appears twice"),
        ("platform", b"# X\n## Context\na", "`options` is missing"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_broken_file_is_refused_with_its_place(name, content, words):
    with pytest.raises(InputError) as refusal:
        files.parse(get_spec(name), content)
    assert words in str(refusal.value)
