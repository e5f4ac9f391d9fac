"""The mutants of each language."""

import datetime

import pytest

from harness.languages.catalog import parse
from sentinel.mutation.mutants import Kind, list_mutants
from sentinel.mutation.statements import read_source_file

SOURCES = {
    "a.py": """
def f(a, b=2):
    rows = [a.strip(), f"{a}!"]
    if a < 10 and b:
        raise ValueError("no")
    return rows if b else a + 1.5
""",
    "a.js": """
function f(a, b) {
  const rows = [a.trim(), `${a}!`];
  if (a < 10 && b) throw new Error("no");
  rows.push({ a, b: true });
  return b ? rows : a + 1.5;
}""",
    "a.ts": """
export function f(a: number, b: boolean): number[] {
  if (a < 10 && b) { log("no"); }
  return [1, 2].map((x) => x + a);
}""",
    "a.rb": """
def f(a, b = true)
  rows = [a.strip, "#{a}!"]
  raise ArgumentError, "no" if a < 10 && b
  rows.each { |row| log row }
  b ? rows : a + 1.5
end
""",
    "a.php": """<?php
function f($a, $b = TRUE) {
    $rows = [$a->trim(), "$a!"];
    if ($a < 10 && $b) { throw new Error('no'); }
    return $b ? $rows : $a + 1.5;
}""",
    "a.go": """package a
func F(a int, b bool) (n []int, err error) {
	if a < 10 && b {
		return nil, errors.New("no")
	}
	a += 2
	return []int{a + 1, 2}, nil
}""",
    "a.rs": """
pub fn f(a: u32, b: bool) -> Result<u32, String> {
    if a < 10 && b {
        return Err("no".to_string());
    }
    log([1, 2]);
    Ok(a + 1u32)
}""",
}


def mutate(path, source):
    file = read_source_file(path, source.encode())
    return [mutant for statement in file.statements for mutant in list_mutants(statement)]


@pytest.mark.parametrize("path", SOURCES)
def test_each_language_has_each_kind_of_mutant_and_all_of_them_parse(path):
    mutants = mutate(path, SOURCES[path])

    assert {mutant.kind for mutant in mutants} == set(Kind)
    assert [m.description for m in mutants if parse(path, m.apply()).has_error] == []
    assert SOURCES[path].encode() not in [mutant.apply() for mutant in mutants]


@pytest.mark.parametrize(
    "value",
    [True, 0, -1, 2.5, "", "a", b"a", [1], (1, "a"), {1}, {"a": [1]}, datetime.date(2020, 1, 1)],
)
def test_a_wrong_result_keeps_its_type(value):
    [mutant] = (m for m in mutate("a.py", "def f(v):\n    return v\n") if m.kind is Kind.RESULT)
    module = {"type": None, "len": None}  # which the code under test may have redefined
    exec(mutant.apply(), module)

    assert type(module["f"](value)) is type(value)
    assert module["f"](value) != value


def test_inline_tests_are_not_mutated():
    source = "fn f() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n#[test]\nfn t() { g(2 < 3); }\n}\n"

    assert {mutant.line for mutant in mutate("a.rs", source)} == {1}


@pytest.mark.parametrize("source", ["def f(:\n", "x = " + "[" * 500 + "]" * 500])
def test_a_malformed_or_very_deep_file_is_not_mutated(source):
    assert read_source_file("a.py", source.encode()) is None


def test_a_return_of_nothing_is_left_out_only_where_that_changes_something():
    mutants = mutate(
        "a.py", "def f(a):\n    if a:\n        return None\n    g()\n    return None\n"
    )

    assert [(m.line, m.description) for m in mutants if m.line in (3, 5)] == [
        (3, "`return None` is left out"),
        (5, "`return None` becomes `return True`"),
    ]


def test_a_go_statement_that_is_left_out_still_uses_its_variables():
    mutants = mutate("a.go", "package a\nfunc F() {\n\tb := g()\n\ta = h(a, b)\n}\n")

    (mutant,) = (m for m in mutants if m.kind == Kind.STATEMENT)
    assert b"\tif false { a = h(a, b) }\n" in mutant.apply()


@pytest.mark.parametrize(
    ("path", "source"),
    [("a.py", 'def f(a: int | None) -> "A":\n    g()\n'), ("a.ts", 'function f(a: "A") { g(); }')],
)
def test_annotations_are_left_alone(path, source):
    assert {mutant.kind for mutant in mutate(path, source)} == {Kind.STATEMENT}


def test_the_description_of_a_long_mutant_shows_where_it_differs():
    mutants = mutate("a.py", f"def f():\n    g('{'a' * 100}z')\n")

    (mutant,) = (m for m in mutants if m.kind == Kind.CONSTANT)
    assert mutant.description == f"`…{'a' * 29}z'` becomes `…{'a' * 29}zX'`"
