"""What a model is told of the tools, and how long results are divided."""

import json

import pytest

from harness.base.errors import InputError
from harness.base.scopes import SCOPES
from nexus import app
from nexus.mcp.pages import PAGE_CHARACTERS, select_page, shorten
from nexus.mcp.tools import TOOLS, describe_tools, load_words


def test_each_scope_adds_tools_and_only_those_of_read_are_read_only():
    read, submit, decide = ({t.name: t for t in describe_tools(scope)} for scope in SCOPES)

    assert decide.keys() - submit.keys() == {"approve", "reject", "answer", "retry"}
    assert read.keys() == {name for name, t in decide.items() if t.annotations.read_only_hint}
    assert "merge" in decide["submit"].input_schema["properties"]
    assert "merge" not in submit["submit"].input_schema["properties"]
    assert decide.keys() - app.FOR_CLIENTS == {"diff", "wait", "review"}


def test_every_argument_is_described_and_all_of_it_is_short():
    tools = describe_tools("decide")

    assert load_words()["tools"].keys() == TOOLS.keys()
    for tool in tools:
        fields = tool.input_schema["properties"]
        assert load_words()["tools"][tool.name].get("arguments", {}).keys() <= fields.keys()
        assert all({"description", "type"} <= about.keys() for about in fields.values()), tool
    assert len(json.dumps([[tool.description, tool.input_schema] for tool in tools])) < 12_000


@pytest.mark.parametrize("from_the_end", [False, True])
def test_the_pages_hold_the_whole_text(from_the_end):
    text = ",".join(map(str, range(6000)))

    pages = [select_page(text, page, from_the_end=from_the_end) for page in (1, 2, 3)]

    parts = [page.partition("\n")[0] for page in pages]
    assert "".join(parts[::-1] if from_the_end else parts) == text
    assert ["call again" in page for page in pages] == [True, True, False]
    with pytest.raises(InputError, match="has 3 pages"):
        select_page(text, 4)


def test_a_result_without_pages_keeps_its_start_and_its_end():
    short = shorten(f"Rejected.{'x' * 10 * PAGE_CHARACTERS}Next.")

    assert len(short) < PAGE_CHARACTERS + 100
    assert (short[:9], short[-5:], "left out" in short) == ("Rejected.", "Next.", True)
