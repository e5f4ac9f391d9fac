import textwrap
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.base.errors import InputError
from harness.contracts.contract import MAX_CONTRACT_BYTES, parse_contract

PARTS = {
    "Goal": "Durations accept weeks.\n\nKind: fix",
    "Acceptance criteria": '- AC1: `parse("2w")` is 14 days. Test: `tests/test_a.py::test_weeks`',
    "Security requirements": "None.",
    "Files": "- `durations/parse.py`\n- `tests/test_a.py`",
    "Test changes": "None.",
    "Risks": "`w` must not shadow an existing unit.",
}


def written(**changes):
    parts = PARTS | {key.replace("_", " ").capitalize(): text for key, text in changes.items()}
    return "".join(f"## {title}\n{text}\n\n" for title, text in parts.items() if text is not None)


def read(**changes):
    return parse_contract(written(**changes).encode())


def test_a_plain_contract_is_read_whole():
    assert read().model_dump() == {
        "text": written().strip() + "\n",
        "goal": "Durations accept weeks.",
        "kind": "fix",
        "criteria": (
            {
                "id": "AC1",
                "text": '`parse("2w")` is 14 days. Test: `tests/test_a.py::test_weeks`',
                "tests": ("tests/test_a.py::test_weeks",),
                "checks": (),
            },
        ),
        "security": "None.",
        "files": ("durations/parse.py", "tests/test_a.py"),
        "test_changes": (),
        "risks": "`w` must not shadow an existing unit.",
    }


def test_the_stored_text_does_not_depend_on_the_editor():
    saved = b"\xef\xbb\xbf" + written().replace("\n", "  \r\n").encode()
    assert parse_contract(saved) == read()


@pytest.mark.parametrize("margin", ["  ", "    ", "\t"])
def test_an_indented_contract_is_stored_so_that_it_can_be_read_again(margin):
    assert parse_contract(textwrap.indent(written(), margin).encode()) == read()


def test_a_contract_that_would_be_too_large_once_stored_is_refused_at_once():
    with pytest.raises(InputError, match="limit of 64 KiB"):
        read(risks="\a" * 30_000)


def test_what_pasting_adds_is_not_read():
    contract = read(goal="\x1b[32mWeeks.\x1b[0m", files="-\xa0`a\xa0b`\xa0and\xa0`c`")
    assert (contract.goal, contract.files) == ("Weeks.", ("a\xa0b", "c"))


@st.composite
def restyled(draw):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    def styled(words, colon):
        words = pick(str, str.upper, str.lower, str.title)(words)
        return pick("{}{}", "**{}{}**", "**{}**{}", "__{}{}__").format(words, colon)

    def section(title, *lines):
        mark = pick("", "# ", "## ", "### ", "###### ") + pick("", "1. ", "2) ", "IV. ", "- ")
        if len(lines) == 1 and pick(True, False):
            return f"{mark}{styled(title, ':')} {lines[0]}"
        return mark + styled(title, pick("", ":")) + pick("\n", "\n\n") + "\n".join(lines)

    def listed(*lines):
        bullet = pick("", "- ", "* ", "+ ", "• ", "1. ", "1) ", "a. ", "  - ", "-\t")
        return [bullet + pick("", "[ ] ", "[x] ") * bool(bullet) + line for line in lines]

    def criterion(name, text, test):
        return f"{styled(name, pick(':', '.', ''))} {text} {styled('Test', ':')} {quoted(test)}"

    def quoted(name):
        return pick("`{}`", "{}", "**`{}`**", "**{}**").format(name)

    criteria = criterion("AC1", "One.", "t/a.py::test_a"), criterion("AC2", "Two.", "TestB/c")
    text = pick("\n", "\n\n", "\n\n---\n\n").join(
        [
            pick("", "# Contract: weeks"),
            section("Goal", "Weeks work."),
            section("Kind", pick("docs", "Docs", "`docs`", "**docs**")),
            section("Acceptance criteria", *listed(*criteria)),
            section("Security requirements", "None."),
            section("Files", *listed(quoted("a/__init__.py"), quoted("src/**"), quoted("*.md"))),
            section("Test changes", *listed(quoted("t/a.py::test_old") + ": it is 3 now")),
            section("Risks", "Few."),
        ]
    )
    return text.replace("\n", pick("\n", "\r\n")).encode(pick("utf-8", "utf-8-sig"))


@settings(max_examples=150)
@given(restyled())
def test_layout_makes_no_difference(data):
    contract = parse_contract(data)
    assert parse_contract(contract.text.encode()) == contract
    assert (contract.goal, contract.kind) == ("Weeks work.", "docs")
    assert (contract.security, contract.risks) == ("None.", "Few.")
    assert [(each.id, each.text[:4], each.tests) for each in contract.criteria] == [
        ("AC1", "One.", ("t/a.py::test_a",)),
        ("AC2", "Two.", ("TestB/c",)),
    ]
    assert contract.files == ("a/__init__.py", "src/**", "*.md")
    assert contract.test_changes == ("t/a.py::test_old",)


@pytest.mark.parametrize(
    "text",
    [
        "**AC1:** One.\nTest: `a`\n\n**AC2:** Two.\n- Test: `b`",
        "### AC1\nOne.\n\nTest: `a`\n### AC2: Two.\n#### Tests\n- `b`",
        "## AC1\nOne. Test: `a`\n## AC2\nTwo. Test: `b`",
        "### 1. One.\n- Test: `a`\n### 2. Two.\n- Test: `b`",
        "### One.\nTest: `a`\n### Two.\n- Test: `b`",
        "- AC-01: One.\n  - Test: `a`\n- [AC2] Two.\n\t- **Test**: `b`",
        "All of these hold:\n1. One,\n   wrapped. Test:\n   `a`\n2. Two. Test: `b`\n\nThat is all.",
        "**1.** One. Test: `a`\n**2. Two.** Test: `b`",
        "One.\nTest: `a`\n\nTwo.\nTests:\n- `b`",
        "- Good:\n  - AC1: One. Test: `a`\n- Bad:\n  - AC2: Two. Test: `b`",
        "### Security\n- One. Test: `a`\n### Errors\n- Two. Test: `b`",
        "- AC1: One. Test: `a`\n- AC2: Two, as\n  AC1 says. Test: `b`",
        "- One. Test: `a`\n  ```yaml\n# Files\nkind: test\n  test: x_y\n  ```\n- Two. Test: `b`",
        "- One. Test: `a`\n  - kind: test\n<!--\n- Gone. Test: `c`\n-->\n- Two. Test: `b`",
        "| # | What | Test |\n|---|---|---|\n| 1 | One `a|b` | `a` |\n| 2 | Two | `b` |",
        "ID | What | Tests\n:-- | --- | ---\nAC1 | One | `a`\n\n- AC2: Two. Test: `b`",
    ],
)
def test_criteria_are_found_however_they_are_laid_out(text):
    contract = read(acceptance_criteria=text)
    assert [(each.id, each.text[:3], each.tests) for each in contract.criteria] == [
        ("AC1", "One", ("a",)),
        ("AC2", "Two", ("b",)),
    ]
    assert contract.kind == "fix"


def test_criteria_keep_their_own_names_and_words():
    contract = read(acceptance_criteria="- 2**3 is 8\n- AC1: -1 fails\n- AC1a: .5\n- AC1.2 `x`")
    assert [(each.id, each.text) for each in contract.criteria] == [
        ("AC2", "2**3 is 8"),
        ("AC1", "-1 fails"),
        ("AC1a", ".5"),
        ("AC1.2", "`x`"),
    ]


@pytest.mark.parametrize(
    ("text", "tests", "checks"),
    [
        ("Tests: `a`, `b` and `c`. See `d`.", ["a", "b", "c"], []),
        ("Tests: `a` (new), `b`; `c`", ["a", "b", "c"], []),
        ("Test: `a`; `parse` is not mocked", ["a"], []),
        ("\n  - Test: `a`\n  - Test: `b`\n  - `c` is 3", ["a", "b"], []),
        ("Tests:\n  - `a`: the edge\n  - t/b.py::test_b (new)", ["a", "t/b.py::test_b"], []),
        ("Test: `a.test.js > parse > takes [2w]`", ["a.test.js > parse > takes [2w]"], []),
        ("Test: a.test.js > parse > takes weeks. More.", ["a.test.js > parse > takes weeks"], []),
        ("Test: ``takes `w` too``", ["takes `w` too"], []),
        (
            "Tests: TestParse/two_weeks, parse::tests::weeks.",
            ["TestParse/two_weeks", "parse::tests::weeks"],
            [],
        ),
        ("(test: t/a.py::test_a[2 w, 3])", ["t/a.py::test_a[2 w, 3]"], []),
        ("Tested by `t/a.py::test_a`", ["t/a.py::test_a"], []),
        ("Test: __tests__/a.js", ["__tests__/a.js"], []),
        ("Test: by hand. Test: N/A. `npm test: a_b` runs.", [], []),
        ("Check: `lint`", [], ["lint"]),
        ("Check: lint", [], ["lint"]),
        ("**Checks:** `type check` and `lint`", [], ["type check", "lint"]),
        ("Check: lint:js. Test: `a`", ["a"], ["lint:js"]),
        ("(check: lint)", [], ["lint"]),
        ("\n  Check: lint\n  Test: `a`", ["a"], ["lint"]),
        ("Checks:\n  - lint\n  - `types`", [], ["lint", "types"]),
        ("Then check: that it works.", [], []),
        ("Check: first, that it works. Check: none.", [], []),
    ],
)
def test_a_criterion_names_its_evidence(text, tests, checks):
    contract = read(acceptance_criteria=f"- AC1: It works. {text}")
    assert (list(contract.named_tests), list(contract.criteria[0].checks)) == (tests, checks)


@pytest.mark.parametrize(
    ("goal", "kind"),
    [
        ("Weeks.", "feature"),
        ("Weeks. Kind: refactor", "refactor"),
        ("Weeks. (**Kind**: `chore`)", "chore"),
        ("Weeks.\n- kind: TEST", "test"),
        ("Weeks.\n> Kind: docs", "docs"),
        ("Weeks.\nKind - fix (it crashes)", "fix"),
        ("Weeks.\nKind docs", "docs"),
        ("Weeks.\n`Kind: docs`", "docs"),
        ("Weeks.\n### Kind\n\nChore.", "chore"),
        ("**Kind:** fix\nWeeks.", "fix"),
    ],
)
def test_the_kind_is_found_wherever_it_is_stated(goal, kind):
    contract = read(goal=goal)
    assert (contract.goal, contract.kind) == ("Weeks.", kind)
    assert contract.needs_red_proof == (kind in ("feature", "fix"))


@pytest.mark.parametrize(
    "goal",
    [
        "Accept a new kind: test data.",
        "Accept `Kind: docs` in a header.",
        "Accept this:\n```\nkind: test\n## Files\n```",
        "Log less.\nSecurity: tokens leak.\nFiles: too many.",
    ],
)
def test_a_goal_may_use_the_contracts_own_words(goal):
    assert (read(goal=goal).goal, read(goal=goal).kind) == (goal, "feature")


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("- `a.py`: calls `b`\n- `c.py` (new) - like `d.py`", ["a.py", "c.py"]),
        (
            "a.py - calls `b`\nsrc/c.py gains `d`\nMakefile: runs `e`",
            ["a.py", "src/c.py", "Makefile"],
        ),
        ("a.py, Makefile, src/b.py and c.py", ["a.py", "Makefile", "src/b.py", "c.py"]),
        ("`a.py` (new), `b.py` (edited)", ["a.py", "b.py"]),
        ("- docs/user guide.md (new)\n- `café/é 1.md`", ["docs/user guide.md", "café/é 1.md"]),
        (
            "- __init__.py\n- src/**\n- **/*.md\n- none.py",
            ["__init__.py", "src/**", "**/*.md", "none.py"],
        ),
        ("- a/\\_\\_init\\_\\_.py\n- `src\\b.py`", ["a/__init__.py", "src/b.py"]),
        ("- `app/[[...slug]]/page.tsx`\n- [a.py](a.py)", ["app/[[...slug]]/page.tsx", "a.py"]),
        ("- New: `a.py`\n- Modify b.py\n- Rename `c` to `d`", ["a.py", "b.py", "c", "d"]),
        ("- `a.py`\n  - add `w`\n  - `b.py` is the model\n- `c.py`", ["a.py", "c.py"]),
        ("- Source:\n  - `a.py` gains it\n- `t/`\n  - `t/b.py`", ["a.py", "t/", "t/b.py"]),
        ("### Source\n- `a.py`\n### Tests\n- `b.py`", ["a.py", "b.py"]),
        ("These:\n- `a.py`\n\n`b.py` stays as it is.\n\n`c.py`", ["a.py", "c.py"]),
        ("```\na.py   # new\nfiles/\n```", ["a.py", "files/"]),
        ("| Action | File |\n|---|---|\n| Edit | a.py |\n| New | `b.py` |", ["a.py", "b.py"]),
        ("| File | Why |\n|---|---|\n| a.py | calls `b` |", ["a.py"]),
        ("- `a.py`\n## Accessibility\n- `b.py`", ["a.py"]),
        ("- `a.py`\n### Out of scope\n- `b.py`", ["a.py"]),
    ],
)
def test_files_are_the_names_that_entries_begin_with(text, files):
    assert list(read(files=text).files) == files


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (None, []),
        ("", []),
        ("- None. `t/a.py` gains a test.", []),
        ("**None.** New tests:\n- `t/a.py`", []),
        ("No existing test changes; `t/a.py` only grows.", []),
        ("Only new tests are added.", []),
        ("_N/A_", []),
        ("<!-- - `t/a.py`: why -->", []),
        ("### Notes\n- `t/a.py`", []),
        ("- `t/a.py::test_a`: `parse` gives 3, unlike `t/b.py`", ["t/a.py::test_a"]),
        ("t/a.py::test_a - `parse` gives 3", ["t/a.py::test_a"]),
        ("- `TestA`\n  - `TestB` is like it\n\n`t/b.py` stays.", ["TestA"]),
        ("- `TestA`, `TestB`: 3 now\n- Remove `a > b c`: gone", ["TestA", "TestB", "a > b c"]),
        ("- `t/a.py`: goes with its module", ["t/a.py"]),
        ("| Test | Why |\n|-|-|\n| `TestA` | see `TestB` |", ["TestA"]),
    ],
)
def test_only_a_test_that_is_plainly_listed_may_change(text, names):
    assert list(read(test_changes=text).test_changes) == names


def test_a_section_of_the_writers_own_ends_the_one_before_it_in_any_style():
    for style in ("## {}", "**{}**", "{}:", "{}\n---"):
        parts = PARTS | {"Test changes": "", "Related tests": "- `t/a.py`"}
        order = sorted(parts, key="Risks".__eq__)
        text = "".join(f"{style.format(title)}\n{parts[title]}\n\n" for title in order)
        assert parse_contract(text.encode()).test_changes == ()


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"goal": None, "risks": None}, "no section `Goal`, `Risks`"),
        ({"goal": "Kind: fix"}, "`Goal` is empty"),
        ({"security_requirements": ""}, "`Security requirements` is empty; write `None.`"),
        ({"risks": "Few.\n# Files\n- `b.py`"}, "`Files` appears twice"),
        ({"goal": "Weeks.\nKind: bug"}, "`Kind` is `bug`; it must be one of feature, fix"),
        ({"goal": "Weeks.\nKind: docs and fix"}, "`Kind` is `docs and fix`"),
        ({"goal": "Weeks. Kind: fix\n## Kind\ndocs"}, "both docs and fix"),
        ({"acceptance_criteria": "None."}, "`Acceptance criteria` lists none"),
        ({"acceptance_criteria": "- AC1: a\n- ac 1: b"}, "two acceptance criteria are called AC1"),
        ({"acceptance_criteria": "- AC1:"}, "AC1 is empty"),
        ({"acceptance_criteria": "- AC1: a\n## Errors\n- AC2: b"}, "AC2 stands outside"),
        ({"files": "- None."}, "`Files` lists no file"),
        ({"files": "- `../a.py`"}, "in `Files`, `../a.py` is not a path inside"),
        ({"files": "- `a.py`\n- Do not touch `b.py`"}, '"Do not touch `b.py`" must begin with'),
        ({"files": "- Parser: `a.py`"}, '"Parser: `a.py`" must begin with'),
        ({"files": "- `a.py`\n\nNot touched:\n- `b.py`"}, 'move "Not touched:" out'),
        ({"test_changes": "Existing tests in `t/a.py` stay."}, "in `Test changes`"),
        ({"test_changes": "None, except `TestA`."}, "in `Test changes`"),
        ({"test_changes": "These must still pass:\n- `TestA`"}, "lists only what may change"),
        ({"test_changes": "- `TestA` is unchanged"}, "would excuse all of `TestA`"),
        ({"test_changes": "- `t/a.py`: add tests for weeks"}, "would excuse all of `t/a.py`"),
        ({"test_changes": "- `t/a.py`: `test_b` gives 3"}, "would excuse all of `t/a.py`"),
        ({"test_changes": "- `a.test.js`\n  - `takes days`"}, "would excuse all of `a.test.js`"),
        ({"risks": "x\n" * 4000}, "longer than the limit of 4000 lines"),
        ({"risks": "x" * MAX_CONTRACT_BYTES}, "larger than the limit of 64 KiB"),
    ],
)
def test_a_refusal_names_the_part_to_mend(changes, said):
    with pytest.raises(InputError, match=r"^CONTRACT\.md") as refusal:
        read(**changes)
    assert said in str(refusal.value)


PIECES = [
    *"`*_ \n\t#|-:.,;/\\[](){}~>\0a1é",
    *["**", "``", "```", "\n- ", "\n  - ", "\n|-|\n", "<!--", "-->", " and ", "::", " > ", "a.py"],
    *["Test:", "Check:", "Kind:", "AC1", "None", "Files", "`a`"],
]
PLACES = ["goal", "acceptance_criteria", "files", "test_changes"]


@settings(max_examples=400)
@given(st.sampled_from(PLACES), st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_text_is_read_or_refused(place, pieces):
    contract = None
    with suppress(InputError):
        contract = read(**{place: "".join(pieces)})
    assert not contract or parse_contract(contract.text.encode()) == contract


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "unit",
    [
        " ",
        "~",
        "`",
        "a",
        "|",
        "**a ",
        "a/",
        f"{'a':16}\n",
        f"{'- a':16}\n",
        "`a`,",
        "Test:(",
        "Check:a ",
    ],
)
def test_the_largest_contract_is_read_in_linear_time(place, unit):
    body = unit * ((MAX_CONTRACT_BYTES - 500) // len(unit))
    started = time.process_time()
    with suppress(InputError):
        read(**{place: f"- Test: a{body}x"})
    assert time.process_time() - started < 1


def test_a_file_may_be_named_like_a_criterion():
    files = "- `ac97.c`\n- AC2.md\n- `ac-3.txt` (new)\n- `ac4`"

    assert len(parse_contract(written(files=files).encode()).files) == 4
