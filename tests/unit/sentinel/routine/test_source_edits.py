"""Which edits of a source file leave its program as it was."""

import pytest

from sentinel.routine.outcomes import FileChange, RoutineEdit
from sentinel.routine.source import compare_sources

CGO = 'package a\n\n// #define N {}\nimport "C"\n'
EXAMPLE = "package a\n\nfunc Example() {{\n\tf()\n\t// Output:\n\t// {}\n}}\n"
ALIAS = "import typing\nA = typing.{}\nx: A = 1\n{}"
OVERLOADS = "from typing import overload\n{}\ndef f(a): return a\n{}"
PLAIN = OVERLOADS.format("", "")
DOCTEST = 'def f():\n    """Give one.\n\n    >>> f()\n    {}\n    """\n'


def compare(suffix, old, new):
    return compare_sources(FileChange(f"a.{suffix}", old.encode(), new.encode()))


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        ("py", "", "# A package.\n"),
        ("rb", "def f(a); g('b', [a]); end", '# F.\ndef f(a)\n  g("b", [\n    a,\n  ])\nend\n'),
        ("php", "<?php f([1]);", "<?php\n\n/** @var int */\nf([\n    1,\n]);\n"),
        ("py", "def f(a,b): return a*b", 'def f(\n  a,\n  b,\n):\n  """Hi."""\n  return (a * b)\n'),
        ("py", "x = 'it\\'s'  # so", 'x = "it\'s"'),
        ("py", "from a import b, c", "from a import (\n    b,\n    c,\n)"),
        ("py", "# -*- coding: utf-8 -*-\nx", "x"),
        ("py", "import a  # noqa", "import a"),
        ("py", "def f():\n    pass\n", DOCTEST.format(1)),
        (
            "js",
            "const f = x => { g(x) }\nf(1)",
            "// F.\nconst f = (x) => {\n  g(x);\n};\nf(1);",
        ),
        ("ts", "interface A { a: 1, b: 2 }", "interface A {\n  a: 1; // one\n  b: 2;\n}"),
        ("go", "package a\nvar x = []int{1, 2}", "// A.\npackage a\n\nvar x = []int{\n1,\n2,\n}\n"),
        ("rs", "fn f(a: u8) -> u8 { a }", "/// F.\nfn f(\n    a: u8,\n) -> u8 {\n    a\n}\n"),
    ],
)
def test_comments_and_layout_are_routine(suffix, old, new):
    assert compare(suffix, old, new) == RoutineEdit("comments", f"a.{suffix}")


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        ("py", "def f(a, b=1): x = a", "def f(a: int, b: int = 1) -> None: x: int = a"),
        ("py", "def f(a): 1", "from typing import Any\ndef f(a: Any): 1"),
        ("py", "x = 1", "import typing as t\nif t.TYPE_CHECKING:\n    import b\nx = 1"),
        ("py", "def f(a): return a", OVERLOADS.format("@overload\ndef f(a: int = ...): ...", "")),
        (
            "py",
            "class A:\n  def f(a): 1",
            "import typing as t\nclass A:\n  @t.overload\n  def f(): pass\n  # Or:\n"
            "  @t.overload\n  def f(*, a: int) -> t.Any: ...\n  def f(a): 1",
        ),
        ("py", "X = [1]", "import typing\nRow = typing.List[int]\nX: Row = [1]"),
        ("rs", "fn f(a: &A, b: B) -> C<str> {}", "fn f(a: &A, b: B<'_>) -> C<'_, str> {}"),
        ("ts", "const f = (a) => a", "type A = 1\nconst f = <T>(a: T): A => a as A"),
    ],
)
def test_annotations_with_no_effect_are_routine(suffix, old, new):
    assert compare(suffix, old, new) == RoutineEdit("annotations", f"a.{suffix}")


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        ("py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
        ("py", "x = (1)", "x = (1,)"),
        ("py", "x = 1", "x = 1,"),
        ("py", "x[1]", "x[1,]"),
        ("py", "(a) = b", "(a,) = b"),
        ("py", "x = a ^ b & c", "x = (a ^ b) & c"),
        ("py", "x = r'\\''", 'x = r"\'"'),
        ("py", "x = 'a b'", "x = 'a  b'"),
        ("py", "def f():\n    'a'", "def f():\n    f'{g()}'"),
        ("py", "'Usage: a'\nparse(__doc__)", "'Usage: b'\nparse(__doc__)"),
        ("py", "@app.get\ndef f(a: int): 1", "@app.get\ndef f(a: str): 1"),
        ("py", "class A:\n    a: int = 1", "class A:\n    a = 1"),
        ("py", "def f(a): 1", "def f(a: g()): 1"),
        ("py", "X = 1", "X: g() = 1"),
        ("py", PLAIN, OVERLOADS.format("", "@overload\ndef f(a): ...")),
        ("py", PLAIN, OVERLOADS.format("@overload\ndef g(a): ...", "")),
        ("py", PLAIN, OVERLOADS.format("@overload\ndef f(a=g()): ...", "")),
        ("py", PLAIN, OVERLOADS.format("@overload\ndef f(a: g()): ...", "")),
        ("py", PLAIN, OVERLOADS.format("@g\n@overload\ndef f(a): ...", "")),
        ("py", PLAIN, OVERLOADS.format("@overload\ndef f(a): return 1", "")),
        ("py", OVERLOADS.format("g(f)", ""), OVERLOADS.format("@overload\ndef f(): ...\ng(f)", "")),
        ("py", "def f(a): 1", "@overload\ndef f(a): ...\ndef f(a): 1"),
        ("py", "X: int = 1", "X: int = 2"),
        ("py", ALIAS.format("Union[int]", "g(A)"), ALIAS.format("Union[str]", "g(A)")),
        ("py", ALIAS.format("Literal[1]", ""), ALIAS.format("Literal[2]", "")),
        ("py", "import typing\nA = typing.List[int]", "import typing\nA = typing.List[str]"),
        ("rs", "fn f() { g::<'_, u8>() }", "fn f() { g::<'_, u16>() }"),
        ("py", "def f(a): 1", "def f(a: Unknown): 1"),
        ("py", "from typing import cast\ncast(a, b)", "cast(a, b)"),
        ("py", "x = 1", "TYPE_CHECKING = 1\nif TYPE_CHECKING:\n    g()\nx = 1"),
        ("js", "function f() { return 1 }", "function f() { return\n1 }"),
        ("js", "function f() { return 1 }", "function f() { return /*\n*/ 1 }"),
        ("js", "a = b;\n(c)()", "a = b\n(c)()"),
        ("js", "x = [1,]", "x = [1,,]"),
        ("js", "x = a?.b.c", "x = (a?.b).c"),
        ("js", "for (;a;) f()", "for (a;;) f()"),
        ("js", "if (a) f()", "if (a); f()"),
        ("js", "x = `a ${b}`", "x = `a  ${b}`"),
        ("jsx", "x = <p>{a} {b}</p>", "x = <p>{a}{b}</p>"),
        ("ts", "export type A = 1", "export type A = 2"),
        ("ts", "class A { constructor(a) {} }", "class A { constructor(private a) {} }"),
        ("rs", "fn f() -> T { a }", "fn f() -> T { a; }"),
        ("rs", "const A: T = [1, 2];", "const A: T = [1; 2];"),
        ("rs", "fn f() { m!((a)) }", "fn f() { m!((a,)) }"),
        ("rb", "f('#{a}')", 'f("#{a}")'),
        ("rb", "f('\\n')", 'f("\\n")'),
        ("rb", "f { |a| a }", "f { |a,| a }"),
        ("rb", "f(<<A)\n a\nA\n", "f(<<A)\n  a\nA\n"),
        ("rb", "f -1", "f - 1"),
        ("php", "<?php f('$a');", '<?php f("$a");'),
        ("php", "<?php f(<<<A\n a\nA);", "<?php f(<<<A\n  a\nA);"),
    ],
)
def test_what_only_looks_like_layout_is_a_change_of_code(suffix, old, new):
    assert compare(suffix, old, new).why == "the code changes"


@pytest.mark.parametrize(
    ("suffix", "old", "new", "why"),
    [
        ("py", "#!/bin/a\nx", "#!/bin/b\nx", "directive"),
        ("py", "#!/bin/a\nx", "# Hi.\n#!/bin/a\nx", "directive"),
        ("py", "x", "# coding: utf-7\nx", "directive"),
        ("py", "# /// script\n# a = 1\n# ///\n", "# /// script\n# a = 2\n# ///\n", "directive"),
        ("py", "# coding: latin-1\nx", "# a\n# b\n# coding: latin-1\nx", "is gone"),
        ("py", "x", "x  # type: ignore", "silences"),
        ("py", "x  # noqa\ny", "x\ny  # noqa", "silences"),
        ("py", DOCTEST.format(1), DOCTEST.format(2), "doctest"),
        ("py", "def f():\n    a\n    b\n", "def f():\n    a\n      b\n", "parse"),
        ("js", "f(", "f( // so", "parse"),
        ("js", "f()", "// eslint-disable-next-line\nf()", "silences"),
        ("js", "f()", "/* @__PURE__ */ f()", "directive"),
        ("jsx", "/** @jsx h */\nf()", "/** @jsx g */\nf()", "directive"),
        ("ts", "f()", "// @ts-nocheck\nf()", "directive"),
        ("go", "package a\n", "//go:build ignore\n\npackage a\n", "directive"),
        ("go", "// +build linux\n\npackage a\n", "package a\n", "is gone"),
        ("go", CGO.format(1), CGO.format(2), "directive"),
        ("go", EXAMPLE.format(1), EXAMPLE.format(2), "directive"),
        ("rb", "x", "# frozen_string_literal: true\nx", "frozen_string_literal"),
        ("php", "<?php /** @Route('/a') */ f();", "<?php /** @Route('/b') */ f();", "@Route"),
    ],
)
def test_directives_and_broken_trees_are_not_even_a_refactor(suffix, old, new, why):
    outcome = compare(suffix, old, new)

    assert why in outcome.why
    assert not outcome.may_be_refactor


def test_code_cannot_hide_behind_a_carriage_return_in_a_comment():
    assert not isinstance(compare("py", "# a\nx\n", "# a\rimport b\nx\n"), RoutineEdit)


def test_the_line_is_that_of_the_code_and_not_of_a_comment():
    assert compare("js", "// a\nf()\ng(50)\n", "// b\nf()\ng(500)\n").line == 3


@pytest.mark.parametrize(
    ("old", "new", "is_routine"),
    [
        ("// +build !a\n", "//go:build !a\n// +build !a\n", True),
        ("// Mine.\n\n// +build a,!b c\n", "// Mine.\n\n//go:build (a && !b) || c\n", True),
        ("//go:build go1.20\n// +build go1.20\n", "//go:build go1.20\n", True),
        ("// +build go1.20\n", "//go:build go1.20\n// +build go1.20\n", False),
        ("// +build a\n", "//go:build b\n// +build a\n", False),
        ("// +build a,b\n", "//go:build a || b\n", False),
        ("// +build !!a\n", "//go:build !!a\n", False),
        ("// +build a\n// Doc.", "//go:build a\n// +build a\n// Doc.", False),
        ("// +build a\n\n// +build b\n", "//go:build a\n\n// +build b\n", False),
    ],
)
def test_a_build_constraint_may_change_its_spelling_but_not_its_meaning(old, new, is_routine):
    outcome = compare("go", f"{old}\npackage a\n", f"{new}\npackage a\n")

    assert isinstance(outcome, RoutineEdit) == is_routine


def test_a_change_is_not_blamed_for_what_the_grammar_could_not_read_before():
    old = "SHOP_PUBLIC int total(void) { return 1; }\n"

    assert "with or without the change" in compare("c", old, f"// Adds.\n{old}").why
    assert "does not parse cleanly" in compare("c", "int a;", "int a(;").why


@pytest.mark.parametrize(
    ("before", "after"),
    [("", "from typing import overload\n"), ("from typing import overload\noverload = add\n", "")],
)
def test_an_overload_is_code_unless_its_name_is_surely_that_of_typing(before, after):
    stub, function = "@overload\ndef f(a: int) -> int: ...\n", "def f(a):\n    return a\n"

    outcome = compare("py", before + function + after, before + stub + function + after)

    assert not isinstance(outcome, RoutineEdit)
