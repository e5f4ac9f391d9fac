import json

import pytest

from harness.languages.catalog import parse, splice_tests, split_code_and_tests

RS = "src/lib.rs"
EXAMPLE = "{0} ```\n{0} check(TEST);\n{0} ```\n"


def version(template, code, test):
    return template.replace("CODE", code).replace("TEST", test).encode()


@pytest.mark.parametrize(
    ("path", "template"),
    [
        (RS, "fn f() { CODE }\n/// Why.\n#[cfg(test)]\nmod tests { #[test] fn a() { TEST } }\n"),
        (RS, "#[test]\nfn a() { TEST }\nfn f() { CODE }\n"),
        (RS, "#[cfg(test)]\n#[macro_use]\nmod TEST;\nmod user;\nfn f() { CODE }\n"),
        (RS, "mod m {\nfn f() { CODE }\n#[cfg(all(unix, test))]\nmod tests { fn TEST() {} }\n}\n"),
        (RS, "impl A {\n#[cfg(test)]\nfn TEST() {}\nfn f() { CODE }\n}\nimpl B for A {}\n"),
        (RS, f"/// Why.\n{EXAMPLE.format('///')}fn f() {{ CODE }}\n"),
        (RS, f"impl A {{\n{EXAMPLE.format('///')}fn f() {{ CODE }}\n}}\n"),
        (RS, f"{EXAMPLE.format('//!')}fn f() {{ CODE }}\n"),
        ("vite.config.ts", "export default f({ test: { a: TEST }, base: CODE })"),
    ],
)
def test_one_version_s_code_takes_another_s_tests_each_in_its_place(path, template):
    spliced = splice_tests(path, version(template, "old", "one"), version(template, "new", "two"))

    assert spliced.split() == version(template, "old", "two").split()
    assert not parse(path, spliced).has_error


def test_a_version_that_already_is_the_mixture_keeps_its_exact_bytes():
    template = "fn f()  { CODE }\n#[test] fn a() { TEST }"
    base, fixed, tested = (version(template, *v) for v in (("a", "x"), ("b", "x"), ("a", "y")))

    assert splice_tests(RS, fixed, base) == fixed
    assert splice_tests(RS, base, tested) == tested


def test_the_tests_of_what_a_version_lacks_are_left_out():
    new = f"fn f() {{}}\n{EXAMPLE.format('///')}fn g() {{}}\nmod m {{ #[test] fn a() {{}} }}"

    assert splice_tests(RS, b"fn f() {}", new.encode()) == b"fn f() {}"


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("fn f() {}\n#[cfg(test)]\nmod tests {\n}\nfn g() {}\n", {2, 3, 4}),
        (f"/// Why.\n{EXAMPLE.format('///')}/// More.\nfn f() {{}}\n", {2, 3, 4}),
        ("#![cfg(test)]\nuse a::b;\n", {1, 2}),
        ('#[cfg(not(test))]\nfn f() {}\n#[cfg(any(test, feature = "a"))]\nfn g() {}\n', set()),
        ('#[cfg(test_utils)]\nfn f() {}\nconst A: &str = "#[test] fn a() {}";\n', set()),
    ],
)
def test_only_what_is_built_for_tests_alone_counts_as_tests(source, lines):
    assert split_code_and_tests(RS, source.encode()).test_lines == lines


def test_the_runner_s_settings_in_a_manifest_go_with_the_tests():
    old = json.dumps({"version": "1", "mocha": {"spec": "a"}}).encode()
    new = json.dumps({"version": "2", "jest": {"roots": ["b"]}}).encode()

    assert json.loads(splice_tests("package.json", new, old)) == {
        "version": "2",
        "mocha": {"spec": "a"},
    }
    assert json.loads(splice_tests("package.json", old, new)) == {
        "version": "1",
        "jest": {"roots": ["b"]},
    }


def test_vite_s_test_settings_can_be_added_and_taken_away():
    old, new = b"export default { base: 1 }", b"export default { base: 2, test: { a: 1 } }"

    assert (
        splice_tests("vite.config.js", new, old).split() == b"export default { base: 2, }".split()
    )
    assert splice_tests("vite.config.js", old, new).split() == (
        b"export default { test: { a: 1 }, base: 1 }".split()
    )


@pytest.mark.parametrize("source", [b"", b"{", b"[1]", b"\xff", b"[" * 100_000], ids=len)
def test_a_manifest_that_cannot_be_read_is_all_code(source):
    assert split_code_and_tests("package.json", source)[:2] == (source, b"")
