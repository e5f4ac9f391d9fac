"""Which statements a change touches, and what would show it to be a refactor."""

import pytest

from sentinel.mutation.changes import compare_versions
from sentinel.mutation.obligations import find_altered_constant, list_obligations
from sentinel.mutation.statements import read_source_file
from sentinel.mutation.tokens import ParsedFiles


def compare(old, new):
    sides = ([read_source_file(p, text.encode()) for p, text in s.items()] for s in (old, new))
    return compare_versions(*map(ParsedFiles, sides))


def edit(path, source, was, now):
    assert was in source
    return compare({path: source}, {path: source.replace(was, now)})


def required(changes, is_old=False):
    found = (each for each in list_obligations(changes) if each.is_old == is_old)
    return [mutant.description for each in found for mutant in each.each_of]


PY = "def f(a):\n    tmp = a.tmp2 + 1\n    return g(f'{tmp}', key=tmp)\n"
GO = "package a\nfunc F(a int) int {\n\ttmp := a + 1\n\treturn tmp\n}\n"

NO_CHANGE = {
    "a local in Python": ("a.py", PY.replace("tmp2", "b"), "tmp", "total"),
    "a local in Go": ("a.go", GO, "tmp", "total"),
    "a local in Rust": ("a.rs", "fn f(a: u8) -> u8 { let tmp = a; tmp + 1 }", "tmp", "b"),
    "a parameter in JavaScript": ("a.js", "const f = (xs) => xs.map((q) => q + 1);", "q", "x"),
    "a local in TypeScript": ("a.ts", "function f(a: N) { const q: N = a; return q; }", "q", "x"),
    "brackets and a docstring": ("a.py", "def f():\n    return 1\n", "return 1", "'D'; return (1)"),
    "an unused import": ("a.py", "import os\nimport re\nX = re.I\n", "import os\n", ""),
    "the order of imports": ("a.rs", "use a::{B, C};\nconst X: B = C;", "{B, C}", "{C, B}"),
}
CHANGES = {
    "a parameter that callers can name": ("a.py", "def f(q):\n    return q\n", "q", "x"),
    "an attribute": ("a.py", PY, "tmp2", "other"),
    "a shorthand property": ("a.js", "function f() { const q = 1; return { q }; }", "q", "x"),
    "an outer variable": ("a.js", "function f() { { let q = 1; } return q; }", "q", "x"),
    "a shadowed variable": ("a.go", "package a\nfunc F() int { q := q + 1; return q }", "q", "x"),
    "a global": ("a.py", "def f():\n    global q\n    q = 1\n", "q", "x"),
    "the source of an import": ("a.py", "from a import g\nX = g()\n", "from a", "from b"),
    "an import for its effects": ("a.py", "X = 1\n", "X", "import patch\nX"),
    "the order of statements": ("a.py", "def f():\n    a(); b()\n", "a(); b()", "b(); a()"),
    "indentation": ("a.py", "if x:\n    a()\n    b()\n", "    b()", "b()"),
    "the branch": ("a.js", "if (x) { a(); } else { b(); }", "} else { b();", "b(); } else {"),
    "what is decorated": (
        "a.py",
        "@d\ndef f(): 1\ndef g(): 1\n",
        "@d\ndef f(): 1",
        "def f(): 1\n@d",
    ),
}


@pytest.mark.parametrize("case", NO_CHANGE)
def test_what_cannot_affect_behaviour_needs_no_mutant(case):
    assert list(list_obligations(edit(*NO_CHANGE[case]))) == []


@pytest.mark.parametrize("case", CHANGES)
def test_what_can_affect_behaviour_needs_evidence(case):
    assert list(list_obligations(edit(*CHANGES[case]))) != []


@pytest.mark.parametrize(
    ("was", "now"), [(">=", ">"), ("50", "60"), ("'free'", "'Free'"), ("and", "or")]
)
def test_an_altered_constant_or_operator_is_no_refactor(was, now):
    changes = edit("a.py", "def f(a):\n    return a >= 50 and 'free'\n", was, now)

    statement, *shown = find_altered_constant(changes)
    assert (statement.line, shown) == (2, [was, now])


def test_a_rewritten_condition_must_be_held_at_its_boundary_first():
    changes = edit(
        "a.js", "const f = (a) => (a >= 50 ? 0 : 5);", "a >= 50 ? 0 : 5", "a < 51 ? 5 : 0"
    )

    assert required(changes) == ["`<` becomes `<=`", "`51` becomes `52`", "`51` becomes `50`"]


def test_a_condition_that_only_moves_to_a_helper_needs_no_kill_at_its_boundary():
    old = "def f(a):\n    return g(a >= 50)\n"
    new = "def is_big(a):\n    return a >= 50\n\ndef f(a):\n    return g(is_big(a))\n"
    changes = compare({"a.py": old}, {"a.py": new})

    assert required(changes) == ["`is_big(a)` becomes `(a)`"]
    assert changes.list_losses() == []


@pytest.mark.parametrize(
    ("was", "now", "mutant"),
    [
        (" and a.ok", "", "`a.ok` is ignored"),
        ("escape(a)", "a", "`escape(a)` becomes `(a)`"),
        (", extra", "", "`extra` is left out"),
    ],
)
def test_a_part_that_is_taken_away_is_tried_on_the_old_code(was, now, mutant):
    source = "def f(a):\n    if a and a.ok:\n        return [escape(a), extra]\n"

    assert mutant in required(edit("a.py", source, was, now), is_old=True)


def test_a_moved_function_needs_one_kill_in_its_new_file():
    function, user = "def g(a):\n    return a > 1\n", "def f(a):\n    return g(a)\n"
    new = {"a.py": f"from b import g\n{user}", "b.py": function}

    [obligation] = list_obligations(compare({"a.py": function + user}, new))
    assert (obligation.statement.file.path, obligation.each_of) == ("b.py", [])
    assert obligation.one_of[0][0].description == "`a > 1` gives a wrong value of the same type"


def test_a_moved_function_that_leaves_an_import_behind_has_changed():
    function = "def g(a):\n    return floor(a)\n"
    changes = compare({"a.py": f"from math import floor\n{function}"}, {"b.py": function})

    assert [statement.line for statement in changes.new] == [2]


def test_a_handler_that_swallows_an_error_has_nothing_to_hold_it():
    new = "try:\n        return g()\n    except OSError:\n        pass"
    changes = edit("a.py", "def f():\n    return g()\n", "return g()", new)

    assert [each.statement.line for each in list_obligations(changes) if not all(each.one_of)] == [
        2
    ]


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("impl<'a> fmt::Debug for S<'a> {}", "impl fmt::Debug for S<'_> {}"),
        ("impl<T> A for T {}", ""),
    ],
)
def test_an_impl_defines_no_name_that_another_file_could_mean(was, now):
    other = {"a.rs": "#[derive(Debug)]\nstruct A<T>(T);\n"}

    changes = compare(other | {"b.rs": was}, other | {"b.rs": now})

    assert {each.file.path for each in (*changes.old, *changes.new)} == {"b.rs"}


IMPLS = "impl<'a> D for S<'a> {\n    fn f() -> u8 { 1 }\n}\nimpl D for U {\n}\n"


def test_other_lifetimes_on_an_impl_change_only_its_header():
    changes = edit("a.rs", IMPLS, "impl<'a> D for S<'a>", "impl D for S<'_>")

    assert [each.line for each in changes.new] == [1]


@pytest.mark.parametrize(("one", "other"), [("A", "B"), ("L for Vec<u8>", "L for Vec<String>")])
def test_a_method_that_moves_to_another_impl_has_changed(one, other):
    source = f"impl {one} {{\n    fn f() -> u8 {{ 1 }}\n}}\nimpl {other} {{\n}}\n"
    moved = f"impl {one} {{\n}}\nimpl {other} {{\n    fn f() -> u8 {{ 1 }}\n}}\n"

    assert {each.line for each in compare({"a.rs": source}, {"a.rs": moved}).new} == {4}
