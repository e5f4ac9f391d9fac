"""The code under test writes the report, so a parser meets anything."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.checks.reports import parser
from tests.reports import cargo, case, go, junit, outcomes, read

# In each, `a` passes and then `b` fails.
SAMPLES = {
    "junit": junit(case("a"), case("b", "<failure>boom</failure>")),
    "tap": "TAP version 13\nok 1 - a\nnot ok 2 - b\n  ---\n  error: boom\n  ...\n1..2\n",
    "go-json": go("run a", "pass a", "run b", "output b boom", "fail b", "fail"),
    "libtest": cargo(
        2,
        *("test a ... ok", "test b ... FAILED", "failures:", "---- b stdout ----", "boom"),
        *("failures:", "    b", "test result: FAILED"),
    ),
}
LAUGHS = '<!DOCTYPE t [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><testsuite name="&b;"/>'
OUTSIDE = '<!DOCTYPE t [<!ENTITY a SYSTEM "secret.txt">]><testsuite>&a;</testsuite>'


@pytest.mark.parametrize("report", SAMPLES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_report_gives_outcomes_and_the_reason_for_a_failure(report, newline):
    a, b = read(report, SAMPLES[report].replace("\n", newline))

    assert (a.name, a.outcome, a.message) == ("a", "passed", "")
    assert (b.name, b.outcome, b.message.removeprefix("error: ")) == ("b", "failed", "boom")


ODDITIES = {
    "a byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "big-endian UTF-16": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "blank lines first": lambda text: f"\n \r\n{text}",
    "a byte that is not UTF-8": lambda text: text.encode().replace(b"boom", b"boom\xff"),
    "colours": lambda text: text.replace("boom", "\x1b[1;31mboom\x1b[0m"),
}


@pytest.mark.parametrize("report", SAMPLES)
@pytest.mark.parametrize("oddity", ODDITIES)
def test_an_ordinary_oddity_changes_nothing(report, oddity):
    declaration = '<?xml version="1.0"?>' if report == "junit" else ""

    a, b = read(report, ODDITIES[oddity](declaration + SAMPLES[report]))

    assert (a.name, a.outcome, b.name, b.outcome) == ("a", "passed", "b", "failed")
    assert b.message.removeprefix("error: ").removesuffix("\ufffd") == "boom"


@pytest.mark.parametrize("encoding", ["nonsense", "big5", "punycode", "utf-16"])
def test_a_report_cannot_choose_its_own_codec(encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>{junit(case("é"))}'

    assert outcomes("junit", text) == ["passed c::é"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("./report.xml", "c::a"),
        ("./test-results/junit.xml", "c::a"),
        ("./TEST-c-20260102030405.xml", "c::a"),
        ("./junit-3.xml", "c::a"),
        ("./junit-6f1c2d3e-aaaa-4bbb-8ccc-0123456789ab.xml", "c::a"),
        ("./c.xml", "c::a"),
        ("./py311.xml", "py311 > c::a"),
        ("./e2e/results.2026-01-02T03:04:05Z.xml", "e2e > c::a"),
        ("./workspace/repo/report.xml", "c::a"),
        ("./workspace/repo/packages/web/report.xml", "packages > web > c::a"),
    ],
)
def test_an_id_has_the_lasting_and_telling_parts_of_its_reports_path(path, expected):
    [test] = parser.parse_report("junit", [junit(case("a")).encode()], [path])

    assert test.id == expected


def test_namesakes_in_two_reports_keep_their_ids_when_either_report_goes():
    def ids(*paths):
        return [t.id for t in parser.parse_report("tap", [b"1..1\nok 1 - a"] * len(paths), paths)]

    assert ids("cart.tap", "till.tap") == ["cart::a", "till::a"]
    assert ids("till.tap") == ["till::a"]


@pytest.mark.parametrize("report", SAMPLES)
def test_a_report_cut_short_at_any_byte_is_refused(report):
    whole = SAMPLES[report].rstrip()
    for end in range(len(whole)):
        with pytest.raises(
            ValueError, match=r"empty|cut short|well-formed|no test binary|no event"
        ):
            read(report, whole[:end])


@pytest.mark.parametrize(
    ("report", "why"),
    [
        ("junit", "not well-formed XML"),
        ("tap", "no plan line"),
        ("go-json", "no event of `go test -json`"),
        ("libtest", "no test binary ran"),
    ],
)
def test_a_report_that_is_missing_empty_or_in_another_format_is_refused(report, why):
    with pytest.raises(ValueError, match="none was written"):
        read(report)
    with pytest.raises(ValueError, match="it is empty"):
        read(report, SAMPLES[report], " \n")
    for text in (b"\xff\xfe\x00\x01", *(SAMPLES[other] for other in SAMPLES if other != report)):
        with pytest.raises(ValueError, match=why):
            read(report, text)


HOSTILE = [
    ("junit", LAUGHS, "declares XML entities"),
    ("junit", OUTSIDE, "declares XML entities"),
    ("junit", '<!DOCTYPE t [<!ATTLIST testcase name CDATA "a">]><testsuite/>', "or attributes"),
    ("junit", "<html><testcase name='a'/></html>", "not JUnit XML"),
    ("junit", "<testsuite>&#x110000;</testsuite>", "not well-formed"),
    ("junit", "<testsuite>" + "<a/>" * 2_000_000, "limit of 2,000,000"),
    ("tap", "ok\n" * 2_000_001, "limit of 2,000,000"),
    ("tap", "1..2\nok 1 - a\n", "plans 2 tests and reports 1"),
    ("tap", "1..1\nok 1 - a\nok 2 - b\n", "plans 1 tests and reports 2"),
    ("tap", "1..1\nok 1 - a\n    Bail out! No disk", r"gave up \(Bail out! No disk\)"),
    ("tap", "1..1\nok 1 - a\n    not ok 1 - b\n", "belongs to no test"),
    ("tap", "1..1\n        not ok 1 - b\nok 1 - a\n", "belongs to no test"),
    ("tap", "1..1\nok 1 - a\n  ---\nnot ok 2 - b\n", "cut short"),
    ("tap", f"1..{'9' * 5000}\n", "no plan line"),
    ("go-json", "[" * 100_000 + '\n7\n{"Action": 1}\n', "no event"),
    ("go-json", '{"Action": "pass", "Package": ["p"], "Test": "a"}\n', "no event"),
    ("libtest", f"running {'9' * 5000} tests\n", "no test binary ran"),
]


@pytest.mark.parametrize(("report", "text", "why"), HOSTILE, ids=[row[2] for row in HOSTILE])
def test_a_hostile_report_is_refused_with_the_reason(report, text, why):
    with pytest.raises(ValueError, match=why):
        read(report, text)


DONE = "test result: ok."
NEVER_A_PASS = {
    "junit: a failure beside a skip": (junit(case("a", "<skipped/><error/>")), ["failed c::a"]),
    "junit: a status and no child": (
        junit(case("a", more='status="notrun"'), case("b", more='status="fail"')),
        ["skipped c::a", "failed c::b"],
    ),
    "junit: an error outside any test": (junit("<error>boom</error>"), ["unloadable c::(suite)"]),
    "junit: a failing test that is yet to do": (
        junit(case("a", '<skipped type="todo"/><failure/>')),
        ["skipped c::a"],
    ),
    "junit: a class named as its test": (
        junit(case("c", "<failure/>")).replace('<testsuite name="c">', "<testsuite>"),
        ["failed c::c"],
    ),
    "junit: no tests": (junit(), []),
    "tap: no tests": ("1..0 # SKIP\n", []),
    "tap: directives": (
        "ok 1 - a # SKIP\nnot ok 2 - b # todo\nnot ok 3 - c \\# SKIP\n1..3",
        ["skipped a", "skipped b", "failed c # SKIP"],
    ),
    "tap: a result in a message": (
        "not ok 1 - a\n  ---\n  error: |-\n    ok 1 - b\n    exitCode: 1\n  ...\n1..1",
        ["failed a"],
    ),
    "tap: a result in a name": ("not ok 1 - a\u2028ok 2 - b\n1..1", ["failed a ok 2 - b"]),
    "tap: a suite whose hook fails": (
        "    not ok 1 - a\nnot ok 1 - s\n  ---\n  type: 'suite'\n  ...\n1..1",
        ["failed s > a", "unloadable s"],
    ),
    "go-json: a test that never ends": (go("run a", "pass"), ["failed p::a"]),
    "go-json: one failure in two runs": (
        go("run a", "fail a", "run a", "pass a", "fail"),
        ["failed p::a"],
    ),
    "go-json: a package that fails by itself": (go("fail"), ["unloadable p::(package)"]),
    "libtest: a test that never ends": (cargo(1, DONE), ["unloadable t tests/t.rs::(binary)"]),
    "libtest: a child's output before the result": (
        cargo(1, "test a ... hello", "FAILED", "test result: FAILED."),
        ["failed t tests/t.rs::a"],
    ),
    "libtest: colours": (
        cargo(1, "test a ... \x1b[33mignored\x1b[0m", DONE),
        ["skipped t tests/t.rs::a"],
    ),
}


@pytest.mark.parametrize("name", NEVER_A_PASS)
def test_only_a_plain_pass_is_a_pass(name):
    text, expected = NEVER_A_PASS[name]

    assert outcomes(name.partition(":")[0], text) == expected


def test_no_test_can_hide_behind_a_namesake():
    documents = junit(case("a #2"), case("a")), junit(case("a", "<failure/>"))

    assert outcomes("junit", *documents) == ["passed c::a #2", "passed c::a", "failed c::a #3"]


def test_documentation_tests_are_numbered_in_the_order_of_their_lines():
    results = ["test f (line 10) ... ignored", "test f (line 9) - compile ... ok"]

    tests = read("libtest", cargo(2, *results, DONE))

    assert [(test.name, test.outcome) for test in tests] == [("f", "passed"), ("f #2", "skipped")]


def test_a_go_package_that_does_not_build_carries_the_compilers_words():
    events = [
        {"Action": "build-output", "ImportPath": "dep", "Output": "undefined: boom\n"},
        {"Action": "build-fail", "ImportPath": "dep"},
        {"Action": "fail", "Package": "p", "FailedBuild": "dep"},
    ]

    [test] = read("go-json", "".join(f"{json.dumps(event)}\n" for event in events))

    assert (test.id, test.load_error, test.message) == ("p::(package)", True, "undefined: boom")


def test_deep_nesting_is_read():
    deep = "<testsuite>" * 20_000 + case("a") + "</testsuite>" * 20_000

    assert outcomes("junit", deep) == ["passed c::a"]


def test_names_and_messages_are_kept_short_and_printable():
    said = f"first{'x' * 9000}last"

    [test] = read("go-json", go(f"fail \x1b[2J\ud800{'n' * 9000} {said}", "fail"))

    assert test.name == "\ufffd" + "n" * 598 + "…"
    assert (test.message[:5], test.message[-4:], len(test.message)) == ("first", "last", 1500)


def test_the_colours_of_a_pytest_that_is_told_to_use_them_are_left_out():
    failure = "<failure>#x1B[0m#x1B[91m- 1.0 MB#x1B[39;49;00m</failure>"

    assert [test.message for test in read("junit", junit(case("a", failure)))] == ["- 1.0 MB"]


def test_only_the_first_failures_keep_their_message():
    tests = read("junit", junit(*[case("a", "<failure>boom</failure>")] * 201))

    assert [test.message for test in tests] == ["boom"] * 200 + [""]


def test_too_many_tests_are_refused(monkeypatch):
    monkeypatch.setattr(parser, "MAX_TESTS", 2)

    with pytest.raises(ValueError, match="limit of 2 tests"):
        read("junit", junit(*[case("a")] * 3))


SPARE_LINES = {
    "tap": ["    ok 1 - a", "ok", "1..1", "1..3", "  type: 'suite'", "  exitCode: 1", "# x"],
    "go-json": ["FAIL p [build failed]", "FAIL failed]", '{"Action": "fail", "FailedBuild": ""}'],
    "libtest": ["running 1 test", "ok", "error: test failed", "   Doc-tests t", "test a ... "],
}


@pytest.mark.parametrize("report", SPARE_LINES)
@settings(max_examples=200)
@given(data=st.data())
def test_a_mangled_report_is_refused_or_gives_distinct_printable_ids(report, data):
    lines = SAMPLES[report].encode().splitlines()
    spare = st.sampled_from([*lines, *map(str.encode, SPARE_LINES[report])]) | st.binary()
    for _ in range(data.draw(st.integers(1, 6))):
        at = data.draw(st.integers(0, len(lines)))
        lines[at : at + data.draw(st.integers(0, 1))] = data.draw(st.lists(spare, max_size=2))

    tests = ()
    with suppress(ValueError):
        tests = read(report, b"\n".join(lines) + b"\n")

    assert len({test.id for test in tests}) == len(tests)
    assert all(test.id.isprintable() for test in tests)


@pytest.mark.parametrize("unit", ["x\r", "[],"])
def test_a_go_report_cannot_get_round_the_limit_on_lines(unit):
    with pytest.raises(ValueError, match="a line of more than 1 MiB"):
        read("go-json", unit * 600_000 + "\n" + SAMPLES["go-json"])


def test_a_huge_message_keeps_both_its_ends():
    said = "first\n" + "more\n" * 50_000 + "last"
    [test] = read("junit", junit(case("a", f"<failure>{said}</failure>")))
    assert (test.message[:10], test.message[-9:]) == ("first\nmore", "more\nlast")


def test_a_long_name_is_not_copied_whole_into_each_of_its_tests():
    long = "a" * 1_000_000
    unity = f'<testcase name="{long}"><system-out>t.c:1:adds:PASS</system-out></testcase>'
    node_tap = f"    ok 1 - adds\n    1..1\nok 1 - {long}.js # time=1ms\n1..1\n"

    assert read("ctest", f"<testsuite>{unity}</testsuite>")[0].name == f"{long[:400]} > adds"
    assert [(test.suite, test.name) for test in read("tap", node_tap)] == [(long[:400], "adds")]
