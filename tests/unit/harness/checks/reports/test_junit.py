"""JUnit XML has no standard: each runner spells retries, namesakes and counts its own way."""

import pytest

from tests.reports import case, junit, outcomes, read

PASS, FAIL, SKIP = case("a"), case("a", "<failure/>"), case("a", "<skipped/>")
OTHER = case("b")


def suite(*inside, tag="testsuite", **attributes):
    spelled = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{tag}{spelled}>{''.join(inside)}</{tag}>"


def root(*inside, **attributes):
    return suite(*inside, tag="testsuites", **attributes)


RETRIES = {
    "pytest, failing every time": (suite(PASS, PASS, FAIL, name="pytest"), "failed"),
    "pytest, passing at last": (suite(PASS, PASS, name="pytest"), "passed"),
    "pytest, skipping at last": (suite(PASS, SKIP, name="pytest"), "skipped"),
    "pytest, failing on one worker": (suite(FAIL, PASS, name="pytest"), "failed"),
    "pytest, with a suite name": (root(suite(PASS, FAIL, name="x"), name="pytest tests"), "failed"),
    "Surefire, passing at last": (
        suite(case("a", "<flakyFailure/><flakyError/>"), tests=3, failures=1, errors=1),
        "passed",
    ),
    "Surefire, failing every time": (
        suite(case("a", "<failure/><rerunFailure/>"), tests=2, failures=2),
        "failed",
    ),
    "a failed rerun alone": (suite(case("a", "<rerunError/>")), "failed"),
    "counted as one that passed": (suite(FAIL, PASS, tests=1, failures=0), "passed"),
    "counted as one that failed": (suite(PASS, FAIL, tests=1, failures=1, errors=0), "failed"),
}


@pytest.mark.parametrize("name", RETRIES)
def test_retries_are_one_test(name):
    text, outcome = RETRIES[name]

    assert outcomes("junit", text) == [f"{outcome} c::a"]


def test_the_tries_of_parallel_workers_may_be_interleaved():
    text = suite(PASS, OTHER, FAIL, OTHER, name="pytest")

    assert outcomes("junit", text) == ["failed c::a", "passed c::b"]


@pytest.mark.parametrize("counts", [{}, {"tests": 1}, {"tests": 2, "failures": 1}])
def test_what_may_be_retries_or_namesakes_is_all_kept_and_the_last_has_the_plain_name(counts):
    assert outcomes("junit", suite(PASS, FAIL, **counts)) == ["failed c::a", "passed c::a #2"]
    assert outcomes("junit", suite(FAIL, PASS, **counts)) == ["passed c::a", "failed c::a #2"]


@pytest.mark.parametrize(
    "text",
    [
        root(suite(FAIL, PASS, PASS, name="first group", tests=1, failures=0), name="jest tests"),
        suite(FAIL, PASS, PASS, name="Mocha Tests"),
        suite(FAIL, PASS, PASS, name="a.test.ts").replace('"c"', '"a.test.ts"'),
        root(FAIL, PASS, PASS).replace('"c"', '"test"'),
    ],
    ids=["jest", "mocha", "vitest", "node"],
)
def test_namesakes_in_javascript_are_different_tests_in_their_own_order(text):
    tests = [(test.name, test.outcome) for test in read("junit", text)]

    assert tests == [("a", "failed"), ("a #2", "passed"), ("a #3", "passed")]


@pytest.mark.parametrize(("classname", "rest"), [("", " > a"), ("c", " > c::a")])
def test_namesakes_in_two_suites_keep_their_ids_when_either_suite_goes(classname, rest):
    entry = f'<testcase classname="{classname}" name="a"/>'
    cart, till = suite(entry, name="cart"), suite(entry, name="till")

    assert outcomes("junit", root(cart, till)) == [f"passed cart{rest}", f"passed till{rest}"]
    assert outcomes("junit", root(till)) == [f"passed till{rest}"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (suite(suite(PASS, name="unit"), name="linux"), "linux > unit > c::a"),
        (suite(PASS, name="Root", file="/workspace/repo/t/x.js"), "t/x.js > Root > c::a"),
        (suite(PASS, name="c-20260102030405"), "c::a"),
        (suite(PASS, name="nightly 2026-01-02T03:04:05"), "nightly > c::a"),
        (suite(PASS, name="pytest"), "c::a"),
        (suite(PASS, name="Mocha Tests"), "c::a"),
        (root(suite(PASS, name="first group"), name="jest tests"), "c::a"),
        (root(suite(PASS, name="t/x.test.js"), name="jest tests"), "t/x.test.js > c::a"),
    ],
)
def test_an_id_has_the_lasting_and_telling_names_of_its_suites(text, expected):
    assert outcomes("junit", text) == [f"passed {expected}"]


CONTRADICTIONS = [
    (suite(PASS, name="s", failures=1), "its suite `s` counts 1 failed and lists 0"),
    (suite(FAIL, OTHER, failures=1, errors=1), "counts 2 failed and lists 1"),
    (suite(PASS, name="pytest", errors=1), "counts 1 failed and lists 0"),
    (root(suite(PASS, failures=0), failures=1), "it counts 1 failed and lists 0"),
    (root(suite(PASS, failures=1), suite(FAIL)), "counts 1 failed and lists 0"),
    (suite(PASS, tests=2), "counts 2 tests and lists 1"),
    (root(suite(PASS, tests=1), tests=3, skipped=1), "counts 3 tests and lists 1"),
    (suite(PASS, OTHER, tests=2, skipped=1), "counts 1 skipped and lists 0"),
    (suite(PASS, status="FAILED"), "marked as failed and lists no failure"),
]


@pytest.mark.parametrize(("text", "why"), CONTRADICTIONS)
def test_a_suite_that_counts_what_it_does_not_list_is_refused(text, why):
    with pytest.raises(ValueError, match=why):
        read("junit", text)


MISCOUNTS = {
    "too few": suite(FAIL, OTHER, tests=0, failures=0),
    "no numbers": suite(FAIL, OTHER, tests="", failures="n/a", skipped=-2),
    "skips left out": suite(FAIL, OTHER, tests=5, failures=1, skipped=3),
    "pytest's subtests": root(suite(FAIL, OTHER, name="pytest", tests=9), tests=9),
    "Mocha's failures as errors too": suite(FAIL, OTHER, name="Mocha Tests", failures=1, errors=1),
    "mocha-junit-reporter": root(suite(FAIL, OTHER, tests=3), name="Mocha Tests", tests=3),
    "Catch2's assertions": suite(FAIL, OTHER, tests=40, hostname="tbd"),
    "doctest's assertions": suite(FAIL, OTHER, tests=40, doctest_version="2.4.11"),
    "each failure of a test": suite(case("a", "<failure/><error/>"), OTHER, failures=1, errors=1),
}


@pytest.mark.parametrize("name", MISCOUNTS)
def test_a_harmless_miscount_is_read(name):
    assert outcomes("junit", MISCOUNTS[name]) == ["failed c::a", "passed c::b"]


@pytest.mark.parametrize(
    ("attributes", "inside", "outcome"),
    [
        ('status="run" result="completed"', "", "passed"),
        ('status="PASSED"', "", "passed"),
        ('status="passed"', "<failure/>", "failed"),
        ('status="FAILED"', "", "failed"),
        ('status="errored"', "<skipped/>", "failed"),
        ('status="run" result="suppressed"', "", "skipped"),
        ('status="never heard of"', "", "skipped"),
        ('xmlns="urn:junit"', "<failure/>", "failed"),
    ],
)
def test_an_entry_passes_only_if_all_that_it_says_agrees(attributes, inside, outcome):
    assert outcomes("junit", junit(case("a", inside, attributes))) == [f"{outcome} c::a"]


@pytest.mark.parametrize("escape", ["\x1b", "&#x1B;", "&#x001b;", "&#27;"])
def test_colours_are_left_out_however_they_are_spelled(escape):
    text = junit(case(f"{escape}[1ma{escape}[0m", f'<failure message="{escape}[31mboom"/>'))

    assert [(test.name, test.message) for test in read("junit", text)] == [("a", "boom")]


@pytest.mark.parametrize("character", ["\x00", "\x08", "\uffff", "&#0;", "&#xD83D;", "&#65534;"])
def test_a_character_that_xml_forbids_is_replaced(character):
    [test] = read("junit", junit(case("a", f"<failure>x{character}&#xe9;&#10;y</failure>")))

    assert test.message == "x\ufffdé\ny"


def test_a_colour_in_the_output_cannot_end_its_section():
    output = "<system-out><![CDATA[]]\x1b[0m><failure/>]]></system-out>"

    assert outcomes("junit", junit(case("a", output))) == ["passed c::a"]


def test_a_test_may_have_an_empty_title():
    text = suite(case(" "), case("", "<failure/>"), name="Mocha Tests")

    assert outcomes("junit", text) == ["passed c::(untitled)", "failed c::(untitled) #2"]


def test_an_entry_for_no_test_stands_for_what_did_not_run():
    before_all = '<testcase classname="shop.CartTest" name=""><error/></testcase>'

    assert outcomes("junit", suite(before_all)) == ["unloadable shop.CartTest::(untitled)"]
    assert outcomes("junit", suite('<testcase time="0"/>')) == ["unloadable (unnamed)"]
