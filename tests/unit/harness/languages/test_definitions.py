import pytest

from harness.languages.catalog import blank_comments, find_tests
from harness.languages.grammar import MAX_SOURCE_BYTES


def only(path, source):
    [test] = find_tests(path, source.encode())
    return test


@pytest.mark.parametrize(
    ("path", "source", "keys"),
    [
        (
            "a.py",
            "async def test_a(): pass\ndef other(): pass\n@pytest.fixture\ndef test_db(): pass\n"
            "class B:\n  @skip\n  def test_c(self): pass\nif x:\n  def test_d(): pass\n",
            ["test_a", "B::test_c", "test_d"],
        ),
        (
            "a.js",
            "describe('a', () => { it('b\\'s', function () {}); it.each([1])('c', n => {}) });\n"
            "test(`d`, { timeout: 1 }, t => t.test('e', () => {})); /x/.test('f'); // it('g', f)",
            ["a::b's", "a::c", "d", "d::e"],
        ),
        ("a.ts", "it('a', async (): Promise<void> => { const n = <number>f(); })", ["a"]),
        ("a.tsx", "test('a', () => { render(<A b={1} />) })", ["a"]),
        (
            "a_test.go",
            "package a\nfunc TestA(t *testing.T) {}\nfunc TestMain(m *testing.M) {}\n"
            "func ExampleB() {}\nfunc FuzzC(f *testing.F) {}\nfunc other() {}\n",
            ["TestA", "ExampleB", "FuzzC"],
        ),
        (
            "a.rs",
            "#[test] fn a() {}\nfn other() {}\nmod m { #[tokio::test]\n// why\nasync fn b() {} }",
            ["a", "m::b"],
        ),
        ("a_spec.rb", "it 'a' do end", []),
        pytest.param("a.py", "def test_a(): pass" + "\n" * MAX_SOURCE_BYTES, [], id="too large"),
    ],
)
def test_tests_are_found_with_their_scope(path, source, keys):
    found = find_tests(path, source.encode())

    assert sorted(test.key for test in found) == sorted(f"{path}::{key}" for key in keys)


@pytest.mark.parametrize(
    ("path", "source", "reformatted", "edits"),
    [
        (
            "a.py",
            "def test_a():\n  if x:\n    f((1,), 'it\\'s')\n    assert g(1, -2) == (a + b) * c",
            "class A:\n    def test_a():  # why\n        if (x):\n            f(\n"
            '                (1,),\n                "it\'s",\n            )\n'
            "            assert (\n                g(1, -2) == (a + b) * c\n            )\n",
            [
                ("    assert", "  assert"),
                ("1, -2", "1 -2"),
                ("(1,)", "(1)"),
                ("it\\'s", "its"),
                ("(a + b) * c", "a + b * c"),
                ("def", "@skip\ndef"),
            ],
        ),
        (
            "a.js",
            "it('a', t => { eq(f(1, -2), {a: 'b c'}) })",
            'it("a", (t) => {\n  /* why */\n  eq(f(1, -2), {\n    a: "b c",\n  });\n});',
            [("1, -2", "1 -2"), ("b c", "b  c"), ("it(", "it.skip("), ("eq(", "return\neq(")],
        ),
        (
            "a_test.go",
            'package a\nfunc TestA(t *testing.T) { x := f(1, 2); if x != 3 { t.Fatal("no") } }\n',
            "package a\nfunc TestA(t *testing.T) {\n\tx := f(\n\t\t1,\n\t\t2,\n\t) // why\n"
            '\tif x != 3 {\n\t\tt.Fatal("no")\n\t}\n}\n',
            [("!=", "=="), ("Fatal", "Log")],
        ),
        (
            "a_test.go",
            "package a\nfunc ExampleA() {\nf()\n// Output: 2\n}\n",
            "package a\nfunc ExampleA() {\n\tf() // why\n\t// Output: 2\n}\n",
            [("2", "3")],
        ),
        ("a.js", "it('a', () => { f(1 2) })", "it('a', () => {f(1 2)})", [("1", "3"), ("2", "3")]),
        (
            "a.rs",
            "#[test] fn a() { assert_eq!(f(1, -2), [3; 4]); }",
            "#[test]\nfn a() {\n    // why\n    assert_eq!(\n f(1, -2),\n [3; 4],\n    );\n}",
            [("1, -2", "1 -2"), ("3; 4", "3, 4"), ("fn a", "#[ignore] fn a")],
        ),
    ],
)
def test_a_fingerprint_survives_a_formatter_and_no_edit(path, source, reformatted, edits):
    fingerprint = only(path, source).fingerprint

    assert only(path, reformatted).fingerprint == fingerprint
    assert [e for e in edits if only(path, source.replace(*e)).fingerprint == fingerprint] == []


@pytest.mark.parametrize(
    ("path", "source", "assertions", "trivial", "returns_early"),
    [
        ("a.py", "def test_a():\n  assert f()\n  assert g()", 2, False, False),
        ("a.py", "def test_a(self):\n  self.assertTrue(True)", 1, True, False),
        ("a.js", "it('a', () => { expect(1).toBe(1) })", 1, True, False),
        ("a.js", "it('a', () => { return; expect(f()).toBe(1) })", 1, False, True),
        ("a.go", "package a\nfunc TestA(t *testing.T) { return; t.Fatal(f()) }\n", 1, False, True),
        ("a.rs", "#[test] fn a() { f(); /* assert!(f()); */ }", 0, False, False),
    ],
)
def test_a_body_shows_how_much_it_checks(path, source, assertions, trivial, returns_early):
    test = only(path, source)

    assert (test.assertions, test.is_trivial) == (assertions, trivial)
    assert test.returns_early is returns_early


@pytest.mark.parametrize(
    ("path", "source", "lines"),
    [
        ("a.js", "/* a\n b */ f('//') // c", [[], ["f('//')"]]),
        ("a.rs", "/// a\nfn f() { *p = 1 }", [[], ["fn", "f()", "{", "*p", "=", "1", "}"]]),
        ("a.rb", "  # a\nf", [[], ["f"]]),
    ],
)
def test_comments_are_blanked_and_code_keeps_its_lines(path, source, lines):
    bare = blank_comments(path, source.encode()).decode()

    assert [line.split() for line in bare.split("\n")] == lines


@pytest.mark.parametrize(
    ("path", "source", "dodges"),
    [
        ("a.js", "it('a', () => { if (on) return; assert(f()) })", True),
        ("a.js", "it('a', () => { try { assert(f()) } catch {} })", True),
        ("a.py", "def test_a():\n try:\n  assert f()\n except AssertionError:\n  pass", True),
        ("a.rs", "#[test] fn a() { if on() { return; } assert!(f()); }", True),
        ("a.js", "it('a', () => { assert(x); if (!x) return; assert(x.y) })", False),
        ("a.js", "it('a', () => { return f().then(x => assert(x)) })", False),
        ("a.js", "it('a', () => { const g = () => { return 1 }; assert(f(g)) })", False),
        ("a.js", "it('a', done => { try { assert(f()); done() } catch (e) { done(e) } })", False),
        ("a.js", "it('a', () => { try { f() } catch {} assert(g()) })", False),
        ("a.py", "def test_a():\n try:\n  assert f()\n except KeyError:\n  pass", False),
        ("a.go", "package a\nfunc TestA(t *T) { if !f() { t.Error(); return } }\n", False),
    ],
)
def test_a_way_around_a_test_s_assertions_is_seen(path, source, dodges):
    assert only(path, source).can_bypass_assertions is dodges


def test_a_todo_is_a_test_that_checks_nothing():
    [todo] = find_tests("a.test.js", b'it.todo("adds")')

    assert (todo.name, todo.is_trivial, todo.can_have_neighbour) == ("adds", True, False)


@pytest.mark.parametrize(
    ("body", "assertions", "is_trivial"),
    [
        ("t.is(add(1), 2)", 1, False),
        ("t.true(true)", 1, True),
        ("t.true(hasFlag(1))", 1, False),
        ("Object.is(add(1), true)", 0, False),
    ],
)
def test_a_javascript_test_may_assert_through_its_handle(body, assertions, is_trivial):
    [test] = find_tests(
        "a.js", f"test.before('a', t => {{}}); test('b', t => {{ {body} }})".encode()
    )

    assert (test.assertions, test.is_trivial) == (assertions, is_trivial)
