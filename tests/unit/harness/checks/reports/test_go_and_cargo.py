"""Repeats, namesakes and summaries in what `go test -json` and `cargo test` print."""

import pytest

from tests.reports import cargo, go, outcomes, read

A, B = ("run TestA", "pass TestA"), ("run TestB", "pass TestB")
A_FAILS = ("run TestA", "fail TestA")

GO = {
    "-count": (go(*A, *B, *A, *B, "pass"), ["passed p::TestA", "passed p::TestB"]),
    "a namesake in the external package": (
        go(*A, *B, *A_FAILS, "fail"),
        ["passed p::TestA", "failed p::TestA #2", "passed p::TestB"],
    ),
    "namesakes and -count": (
        go(*A_FAILS, *B, *A, *A, *B, *A, "fail"),
        ["failed p::TestA", "passed p::TestA #2", "passed p::TestB"],
    ),
    "a failure in the first of two runs": (go(*A_FAILS, "fail", *A, "pass"), ["failed p::TestA"]),
    "a death in the first of two runs": (go("run TestA", "fail", *A, "pass"), ["failed p::TestA"]),
    "a package that fails in another run than its test": (
        go(*A_FAILS, "fail", "start", "fail"),
        ["failed p::TestA", "unloadable p::(package)"],
    ),
    "a benchmark": (go("run BenchmarkA", "pass"), ["passed p::BenchmarkA"]),
    "a benchmark that dies": (go("run BenchmarkA", "fail"), ["failed p::BenchmarkA"]),
}


@pytest.mark.parametrize("name", GO)
def test_go_repeats_are_one_test_and_no_failure_is_lost(name):
    text, expected = GO[name]

    assert outcomes("go-json", text) == expected


@pytest.mark.parametrize("events", [(*A, "pass", "start"), ("start", *A, "start", *A, "pass")])
def test_every_run_of_a_go_package_must_end(events):
    with pytest.raises(ValueError, match="cut short"):
        read("go-json", go(*events))


@pytest.mark.parametrize(
    "lines",
    [
        ("test a ... ok", "test result: FAILED."),
        ("test a ... ok", "test result: ok. 0 passed; 1 failed; 0 ignored"),
        ("test a ... ok", "test result: ok. 0 passed; 0 failed; 1 ignored"),
        ("test a ... ok", "test result: ok. 2 passed; 0 failed; 0 ignored"),
        ("test a ... printed", "ok", "FAILED", "test result: FAILED. 0 passed; 1 failed"),
    ],
)
def test_a_cargo_summary_that_contradicts_the_results_is_refused(lines):
    with pytest.raises(ValueError, match="disagree with their summary"):
        read("libtest", cargo(1, *lines))


@pytest.mark.parametrize(
    "line",
    [
        "test a ... \x1b[32mok\x1b(B\x1b[m",
        "test a ... \x1b[32mok\x1b[m\x0f",
        "test a ... ok <0.001s>",
        "test a      ... ok",
    ],
)
def test_a_cargo_result_may_be_coloured_timed_or_aligned(line):
    summary = "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 7 filtered out"

    assert outcomes("libtest", cargo(1, line, summary)) == ["passed t tests/t.rs::a"]


def test_a_verbose_cargo_tells_its_binaries_apart_too():
    text = "".join(
        f"     Running `/r/target/debug/deps/{name}-0f3a --exact`\n"
        "running 1 test\ntest a ... ok\ntest result: ok.\n"
        for name in ("api", "cli")
    )

    assert outcomes("libtest", text) == ["passed api::a", "passed cli::a"]
