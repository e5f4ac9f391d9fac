"""Which edits of an old test count as loosening it, in each language."""

import pytest

from sentinel.loosening import reader
from sentinel.loosening.files import compare_files

# A file's suffix -> its name, and its text around what is outside the test and what is inside.
FILES = {
    "py": ("test_a.py", "{}\ndef test_a(self):\n    {}\n"),
    "js": ("a.test.js", "{}\ntest('a', async (t) => {{\n{}\n}});\n"),
    "ts": ("a.test.ts", "{}\ntest('a', async (t) => {{\n{}\n}});\n"),
    "rb": ("a_test.rb", "class A < T\n{}\ndef test_a\n{}\nend\nend\n"),
    "rspec": ("a_spec.rb", "describe A do\n{}\nit 'a' do\n{}\nend\nend\n"),
    "php": ("tests/ATest.php", "<?php class A extends T {{ {} function testA($x, $y) {{ {} }} }}"),
    "go": ("a_test.go", "package a\n{}\nfunc TestA(t *testing.T) {{\n{}\n}}\n"),
    "rs": ("tests/a.rs", "{}\n#[test]\nfn a() {{\n{}\n}}\n"),
}
PY_TABLE = "for x, y in CASES: assert f(x) == y"
GO_IF = 'if got := F(1); got != 2 { t.Errorf("got %d", got) }'
GO_TABLE = 'for _, c := range cases { if F(c.in) != c.want { t.Error("no") } }'
GO_CASES = "var cases = []struct{ in, want int }"
RB, SPEC, PHP = "assert_equal 2, f(1)", "expect(f(1)).to eq 2", "$this->assertSame(2, f(1));"
PHP_ROWS = "function r() { return [%s]; } /** @dataProvider r */@@self::assertSame($y, f($x));"
RAISES = "with pytest.raises(KeyError, match='no key'): f(1)"

# An edit is a language, the old test and the new one. `@@` ends what is outside the test.
LOOSER = [
    ('rb', RB, 'assert f(1)', 'true or present'),
    ('rb', RB, 'r = f(1); refute_nil r', 'rules out only one'),
    ('rb', RB, 'assert_kind_of Integer, f(1)', 'a type'),
    ('rb', RB, 'assert_in_delta 2, f(1), 1', 'only close'),
    ('rb', RB, 'assert_operator f(1), :>, 0', 'limit'),
    ('rb', RB, 'assert_equal 2, f(1) if f(1)', 'under a condition'),
    ('rb', RB, 'return unless ready?; assert_equal 2, f(1)', 'under a condition'),
    ('rb', RB, 'begin; assert_equal 2, f(1); rescue Minitest::Assertion; end', 'under a condition'),
    ('rb', 'assert_equal [2, 1], f(1)', 'assert_equal [1, 2], f(1).sort', 'only a part'),
    ('rb', "assert_equal 'ab', f(1)", 'assert_match(/a/, f(1))', 'only a part'),
    ('rb', 'assert_raises(KeyError) { f(1) }',
     'assert_raises(StandardError) { f(1) }', 'more kinds'),
    ('rb', '[1, 2].each { |x| assert f(x) }', '[1].each { |x| assert f(x) }', 'no longer'),
    ('rb', '_(f(1)).must_equal 2', '_(f(1)).wont_be_nil', 'rules out only one'),
    ('rspec', SPEC, 'expect(f(1)).to be_truthy', 'true or present'),
    ('rspec', SPEC, 'expect(f(1)).not_to be_nil', 'rules out only one'),
    ('rspec', SPEC, 'expect(f(1)).to be > 0', 'limit'),
    ('rspec', SPEC, 'expect(f(1)).to be_within(1).of(2)', 'only close'),
    ('rspec', 'f(1).should == 2', 'f(1).should be_a(Integer)', 'a type'),
    ('rspec', 'expect(f).to eq [1, 2]', 'expect(f).to include(1)', 'only a part'),
    ('rspec', "expect { f }.to raise_error(E, 'no')", 'expect { f }.to raise_error(E)', 'message'),
    ('php', PHP, '$r = f(1); $this->assertNotNull($r);', 'rules out only one'),
    ('php', PHP, 'self::assertIsInt(f(1));', 'a type'),
    ('php', PHP, '$this->assertGreaterThan(0, f(1));', 'limit'),
    ('php', PHP, '$this->assertEqualsWithDelta(2, f(1), 1);', 'only close'),
    ('php', PHP, 'if (f(1)) { $this->assertSame(2, f(1)); }', 'under a condition'),
    ('php', PHP, 'try { $this->assertSame(2, f(1)); } catch (\\Throwable $e) {}',
     'under a condition'),
    ('php', '$this->assertSame([1, 2], f());', '$this->assertCount(2, f());', 'only a part'),
    ('php', '$this->expectException(E::class);',
     '$this->expectException(\\Exception::class);', 'more kinds'),
    ('php', PHP_ROWS % '[1, 2], [3, 4]', PHP_ROWS % '[1, 2]', 'no longer'),
    ("py", "assert f(1) == 2", "assert f(1)", "true or present"),
    ("py", "assert f(1) == 2", "r = f(1); assert r is not None", "rules out only one"),
    ("py", "assert f(1) is False", "assert f(1) is not None", "rules out only one"),
    ("py", "assert f(1) == 'ab'", "assert 'a' in f(1)", "only a part"),
    ("py", "assert f(1) == 'ab'", "assert f(1).startswith('a')", "only a part"),
    ("py", "assert f(1) == 'Ab'", "assert f(1).lower() == 'ab'", "only a part"),
    ("py", "assert f(1) == 2", "assert isinstance(f(1), int)", "a type"),
    ("py", "assert f(1) == [1, 2]", "assert len(f(1)) == 2", "only a part"),
    ("py", "assert f(1) == [2, 1]", "assert sorted(f(1)) == [1, 2]", "only a part"),
    ("py", "assert f(1) == {'a': 1, 'b': 2}", "assert f(1)['a'] == 1", "only a part"),
    ("py", "assert f(1) == 2", "assert 0 < f(1) < 9", "limit"),
    ("py", "assert f(1) == 2", "assert f(1) in (2, 3)", "several values"),
    ("py", "assert f(1) == 2", "assert f(1) == pytest.approx(2, abs=1)", "only close"),
    ("py", "assert f(1) == 2", "assert f(1) == 2 or f(1) == 3", "several conditions"),
    ("py", "assert f(1) == 2", "assert f(1) == f(1)", "cannot fail"),
    ("py", "assert f(1) == 2", "if f(1): assert f(1) == 2", "under a condition"),
    ("py", "assert f(1) < 2", "assert f(1) < 20", "limit of 20"),
    ("py", "assert f(1) == 2 and g() == 3", "assert f(1) == 2", "no longer makes"),
    ("py", "assert f(1) == 2; assert f(0) == 1", "assert f(1) == 2; assert f(5) == 6", "no longer"),
    ("py", "assert f(1) == approx(2)", "assert f(1) == approx(2, rel=0.1)", "tolerance of 0.2"),
    ("py", "assert f() == approx(80, abs=0.1)", "assert f() == approx(80, rel=0.1)", "of 8,"),
    ("py", "assert isclose(f(), 80, abs_tol=1)", "assert isclose(f(), 80, rel_tol=0.5)", "of 40,"),
    ("ts", "assert.deepEqual(f(), {a: 1})", "assert.partialDeepStrictEqual(f(), {})", "a part"),
    ("rs", "assert_eq!(f(), [2, 1]);", "let mut g = f(); g.sort(); assert_eq!(g, [1, 2]);", "part"),
    ("go", "assert.Equal(t, w, F())", "g := F(); sort.Ints(g); assert.Equal(t, w, g)", "part"),
    ("rs", "assert_eq!(f(), Ok(2));", "if let Ok(v) = f() { assert_eq!(v, 2); }", "a condition"),
    ("py", "self.assertAlmostEqual(f(1), 2)", "self.assertAlmostEqual(f(1), 2, 1)", "tolerance"),
    ("py", "E = 1e-9@@assert abs(f() - 2) < E", "E = 0.5@@assert abs(f() - 2) < E", "tolerance"),
    ("py", "m.assert_called_once_with(1)", "m.assert_called()", "true or present"),
    ("py", "m.assert_called_with(1, 2)", "m.assert_called_with(1, ANY)", "only a part"),
    ("py", RAISES, RAISES.replace("KeyError", "Exception"), "more kinds of error"),
    ("py", RAISES, RAISES.replace("KeyError", "(KeyError, OSError)"), "more kinds of error"),
    ("py", RAISES, "with pytest.raises(KeyError): f(1)", "error's message"),
    ("py", f"CASES = [(1, 2), (3, 4)]@@{PY_TABLE}", f"CASES = [(1, 2)]@@{PY_TABLE}", "its cases"),
    (
        "py",
        "@pytest.mark.parametrize('x,y', [(1, 2), (3, 4)])@@assert f(x) == y",
        "@pytest.mark.parametrize('x,y', [(1, 2), (7, 8)])@@assert f(x) == y",
        "its cases",
    ),
    ("py", "def ok(x): assert x == 2@@ok(f())", "def ok(x): assert x@@ok(f())", "true or present"),
    ("py", "for n in range(50): assert f(n)", "for n in range(5): assert f(n)", "its cases"),
    ("py", "assert all(f())", "assert any(f())", "only one item"),
    ("py", "assert f() == 'a b'", "assert f().split()[0] == 'a'", "only a part"),
    ("py", "assert f(); assert g()", "assert f(); return; assert g()", "no longer makes"),
    ("py", "assert f()", "with suppress(AssertionError): assert f()", "under a condition"),
    ("py", "for n in (1, 2): assert f(n)", "for n in (1, 2): assert f(n); break", "its cases"),
    ("js", "assert(f())", "try { assert(f()) } catch (e) { console.log(e) }", "under a condition"),
    ("js", "assert(f())", "f() && assert(f())", "under a condition"),
    ("js", "expect(f()).toBe(1)", "expect(f()).toBe", "cannot fail"),
    ("js", "assert.equal(f(), 1)", "assert.doesNotThrow(() => f())", "rules out only some"),
    ("go", "assert.ErrorIs(t, F(), ErrGone)", "assert.Error(t, F())", "rules out only one"),
    (
        "go",
        "func near(a, b float64) bool { return math.Abs(a-b) < 0.1 }@@assert.True(t, near(F(), 2))",
        "func near(a, b float64) bool { return math.Abs(a-b) < 1 }@@assert.True(t, near(F(), 2))",
        "tolerance of 1",
    ),
    ("js", "assert.strictEqual(f(1), 2)", "assert.ok(f(1))", "true or present"),
    ("js", "assert.equal(f(1), 2)", "assert.equal(typeof f(1), 'number')", "only a part"),
    ("js", "assert.equal(f(1), 'ab')", "assert.match(f(1), /a/)", "only a part"),
    ("js", "assert.deepEqual(f(1), [1, 2])", "assert.equal(f(1).length, 2)", "only a part"),
    ("js", "assert.deepEqual(f(1), [1, 2])", "assert.ok(Array.isArray(f(1)))", "true or present"),
    ("js", "assert.throws(() => f(1), RangeError)", "assert.throws(() => f(1))", "kinds of error"),
    ("js", "expect(f(1)).to.equal(2)", "expect(f(1)).to.be.ok", "true or present"),
    ("js", "expect(f(1)).toBe(2)", "if (!f(1)) return; expect(f(1)).toBe(2)", "a condition"),
    ("js", "expect(() => f()).toThrow('no')", "expect(() => f()).toThrow()", "error's message"),
    ("ts", "expect(f(1)).toEqual({a: 1})", "expect(f(1)!).toBeDefined()", "rules out only one"),
    ("ts", "expect(f()).toEqual({a: 1, b: 2})", "expect(f()).toMatchObject({a: 1})", "a part"),
    ("ts", "expect(f(1)).toBeCloseTo(2, 5)", "expect(f(1)).toBeCloseTo(2, 0)", "tolerance"),
    (
        "ts",
        "it.each([[1, 2], [3, 4]])('b', (x: number, y: number) => { expect(f(x)).toBe(y) })@@",
        "it.each([[1, 2]])('b', (x: number, y: number) => { expect(f(x)).toBe(y) })@@",
        "its cases",
    ),
    ("go", GO_IF, GO_IF.replace("Errorf", "Logf"), "no longer makes"),
    ("go", GO_IF, GO_IF.replace("Errorf", "Skipf"), "no longer makes"),
    ("go", GO_IF, GO_IF.replace("!= 2", "< 1"), "lower limit"),
    ("go", GO_IF, GO_IF.replace("!= 2", "!= 2 && got != 3"), "several conditions"),
    ("go", "assert.Equal(t, 2, F(1))", "assert.NotNil(t, F(1))", "rules out only one"),
    ("go", "assert.InDelta(t, 2, F(), 0.01)", "assert.InDelta(t, 2, F(), 1)", "tolerance"),
    ("go", GO_CASES + "{{1, 2}, {3, 4}}@@" + GO_TABLE, GO_CASES + "{{1, 2}}@@" + GO_TABLE, "cases"),
    ("rs", "assert_eq!(f(1), Some(2));", "assert!(f(1).is_some());", "true or present"),
    ("rs", "assert_eq!(f(1), Err(E::A));", "assert!(matches!(f(1), Err(_)));", "a type"),
    ("rs", "assert!((f() - 2.0).abs() < 1e-9);", "assert!((f() - 2.0).abs() < 0.5);", "tolerance"),
    ("rs", '#[should_panic(expected = "no")]@@f();', "#[should_panic]@@f();", "error's message"),
    (
        "rs",
        "for (x, y) in [(1, 2), (3, 4)].iter() { assert_eq!(f(*x), *y); }",
        "for (x, y) in [(1, 2)].iter() { assert_eq!(f(*x), *y); }",
        "its cases",
    ),
]  # fmt: skip
NO_LOOSER = [
    ("rb", "assert_equal 2, f(1)", 'got = f(1); assert_equal(2, got, "why")'),
    ("rb", "assert_equal 2, f(1)", "_(f(1)).must_equal 2"),
    ("rb", "assert f(1) == 2", "assert_equal 2, f(1)"),
    ("rb", "assert_equal 2, f(1)", "def check(x, y) = assert_equal(y, f(x))@@check 1, 2"),
    ("rb", "assert_equal 2, f(1)", "{ 1 => 2, 3 => 4 }.each { |x, y| assert_equal y, f(x) }"),
    ("rb", "assert_equal 2, f(1)", "begin; assert_equal 2, f(1); rescue IOError; end"),
    ("rb", "assert f(1).nil?", "assert_nil f(1)"),
    ("rb", "assert f.include?(1)", "assert_includes f, 1"),
    ("rb", "assert f.valid?", "assert_predicate f, :valid?"),
    ("rspec", "f(1).should == 2", "expect(f(1)).to eq 2"),
    ("rspec", "expect(f.valid?).to be true", "expect(f).to be_valid"),
    ("rspec", "expect(f).to eq(nil)", "expect(f).to be_nil"),
    ("php", "$this->assertEquals(2, f(1));", "$got = f(1); static::assertSame(2, $got, 'why');"),
    ("php", "$this->assertTrue(f(1) === 2);", "$this->assertSame(2, f(1));"),
    ("php", "$this->assertSame(2, count(f()));", "$this->assertCount(2, f());"),
    (
        "php",
        "$this->assertSame(2, f(1));",
        PHP_ROWS % "'one' => [1, 2], 'two' => [3, 4]",
    ),
    (
        "php",
        "$this->assertSame(2, f(1));",
        "function check($x) { self::assertSame(2, f($x)); }@@$this->check(1);",
    ),
    (
        "php",
        "$this->assertSame(2, f(1));",
        "foreach ([1 => 2] as $x => $y) { $this->assertSame($y, f($x)); }",
    ),
    ("py", "assert f(1) == 2", "assert f(1) == 3"),
    ("py", "assert f() == approx(80, rel=0.1)", "assert f() == approx(80, abs=1)"),
    ("py", "assert f(1) == 2; assert f(3) == 4", "assert [f(n) for n in (1, 3)] == [2, 4]"),
    ("js", "assert.equal(f(3), 4)", "assert.deepEqual([1, 3].map(f), [2, 4])"),
    ("rs", "assert_eq!(f(1), None);", "assert!(f(1).is_none());"),
    ("py", "assert f(1)", "assert f(1) == 2"),
    ("py", "assert f(1) > 0; assert f(1) < 5", "assert f(1) == 2"),
    ("py", "assert len(f(1)) == 2; assert 1 in f(1)", "assert f(1) == [1, 2]"),
    ("py", "assert f(1) == approx(2, abs=1)", "assert f(1) == approx(2, abs=0.1)"),
    ("py", "assert f(1) == 2", "assert f(1) == 2; assert f(2) > 0"),
    ("py", "a = f(1); assert a == 2", "b = f(1); assert 2 == b"),
    ("py", "assert f(1) == 2", "assert renamed(1) == 2"),
    ("py", "self.assertEqual(f(1), 2); self.assertIn(1, g())", "assert f(1) == 2 and 1 in g()"),
    ("py", "self.assertIsNone(f(1)); self.assertFalse(g())", "assert f(1) is None; assert not g()"),
    ("py", "self.assertRaisesRegex(KeyError, 'no key', f, 1)", RAISES),
    ("py", "assert f(1) == (1, 2)", "a, b = f(1); assert a == 1; assert b == 2"),
    ("py", "assert f(1) == 2; assert f(3) == 4", f"CASES = [(3, 4), (1, 2)]@@{PY_TABLE}"),
    ("py", "assert f(1) == 2; assert g() == 3", "def test_b(): assert g() == 3@@assert f(1) == 2"),
    ("py", "assert f(1) == 2", "def ok(x, y): assert f(x) == y@@ok(1, y=2)"),
    ("py", "assert f(1) == 2; assert f(1) > 0", "assert_from_elsewhere(f(1))"),
    ("py", RAISES.replace("no key", "no key."), RAISES),
    ("py", "a = A(); assert a.x == 1", "a = A(); b = A(); assert a.x == b.x"),
    ("js", "expect(f(1)).to.deep.equal([2])", "assert.deepStrictEqual(f(1), [2])"),
    ("js", "expect(f(1)).to.be.true; g().should.equal(1)", "assert.ok(f(1)); assert.equal(g(), 1)"),
    ("js", "expect(f(1)).to.have.lengthOf(2)", "assert.equal(f(1).length, 2)"),
    ("js", "expect(f(1)).to.include('a')", "assert.ok(f(1).includes('a'))"),
    ("js", "expect(() => f(1)).to.throw(TypeError)", "assert.throws(() => { f(1) }, TypeError)"),
    ("ts", "expect(f(1)).toBe(2)", "[{x: 1, y: 2}].forEach(({x, y}) => expect(f(x)).toBe(y))"),
    ("js", "assert(f())", "try { assert(f()) } catch (e) { done(e) } finally { close() }"),
    ("go", GO_IF, "require.Equal(t, 2, F(1))"),
    ("go", GO_IF, GO_IF.replace("Errorf", "Fatalf")),
    ("go", GO_IF, f"{GO_CASES}{{{{in: 1, want: 2}}, {{3, 4}}}}@@{GO_TABLE}"),
    ("go", "if err := F(); err != nil { t.Fatal(err) }", "require.NoError(t, F())"),
    ("rs", "assert!(f(1) == 2);", 'let got = f(1); assert_eq!(got, 2, "why");'),
    ("rs", "assert_eq!(f(1), 2);", "fn ok(x: u8, y: u8) { assert_eq!(f(x), y); }@@ok(1, 2);"),
]


def write(language, text):
    path, frame = FILES[language]
    outside, _, inside = text.rpartition("@@")
    return {path: frame.format(outside, inside).encode()}


@pytest.mark.parametrize(("language", "old", "new", "words"), LOOSER)
def test_a_weaker_test_is_found_and_the_way_is_named(language, old, new, words):
    loosened = compare_files(write(language, old), write(language, new)).loosened

    assert loosened
    assert words in loosened[0].how


@pytest.mark.parametrize(("language", "old", "new"), NO_LOOSER)
def test_a_stricter_or_restyled_test_passes(language, old, new):
    assert compare_files(write(language, old), write(language, new)) == ([], [])


def test_a_table_is_followed_into_another_file():
    test = write("py", PY_TABLE)
    old, new = (
        test | {"cases.py": rows} for rows in (b"CASES = [(1, 2), (3, 4)]", b"CASES = [(1, 2)]")
    )

    [loosened] = compare_files(old, new).loosened

    assert (loosened.old.test.name, loosened.new) == ("test_a", None)


def test_assertions_of_the_product_are_not_taken_for_those_of_its_inline_tests():
    source = "fn f() {{ {} }}\n#[cfg(test)]\nmod tests {{\n#[test]\nfn a() {{ f(); {} }}\n}}\n"
    check = "assert_eq!(g(), 1);"

    def compare(*new):
        sides = (
            {"lib.rs": source.format(*parts).encode()} for parts in (("assert!(h());", check), new)
        )
        return compare_files(*sides, with_code=["lib.rs"]).loosened

    assert not compare("", check)
    assert compare("assert!(h());", "assert!(g() > 0);")


def test_a_file_that_takes_too_many_steps_is_named_and_not_judged(monkeypatch):
    monkeypatch.setattr(reader, "MAX_STEPS", 1000)
    endless = "[[f(a, b) for a in x] for b in y]\n    for n in range(200): assert f(n, n) == g(n)"

    assert compare_files(write("py", "assert f()"), write("py", endless)) == ([], ["test_a.py"])


@pytest.mark.parametrize("language", FILES)
def test_deep_nesting_and_broken_syntax_raise_nothing(language):
    for text in ("f(" * 3000 + ")" * 3000, "assert (; if for { ] with", "a" + ".b()" * 3000):
        assert compare_files(write(language, text), write(language, text)).loosened == []
