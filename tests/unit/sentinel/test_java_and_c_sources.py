"""Loosened tests, special-casing and mutants in Java, C and C++."""

import re

import pytest

from harness.languages.c import C
from harness.languages.catalog import parse
from harness.languages.java import JAVA
from sentinel.loosening.files import compare_files
from sentinel.mutation.mutants import Kind, list_mutants
from sentinel.mutation.statements import read_source_file
from sentinel.routine.outcomes import FileChange, RoutineEdit
from sentinel.routine.source import compare_sources
from sentinel.special_casing.check import find_special_casing
from sentinel.special_casing.program import SourceFile

# A framework -> a file's name, and its text around a test's body.
FILES = {
    "junit4": ("ATest.java", "class ATest {{ @Test public void a() {{\n{}\n}} }}"),
    "junit5": (
        "ATest.java",
        "import org.junit.jupiter.api.Test;\nclass ATest {{ @Test void a() {{\n{}\n}} }}",
    ),
    "google": ("a_test.cc", "TEST(A, B) {{\n{}\n}}"),
    "catch": ("a_test.cc", 'TEST_CASE("a") {{\n{}\n}}'),
    "c": ("test_a.c", "void test_a(void) {{\n{}\n}}\nint main(void) {{ test_a(); }}"),
}
EQUALS, THROWS = "assertEquals(2, f(1));", "assertThrows(KeyError.class, () -> f(1));"
LOOSER = [
    ("junit4", EQUALS, "assertNotNull(f(1));", "rules out only one"),
    ("junit4", EQUALS, 'assertTrue("why", f(1) > 0);', "limit"),
    ("junit4", "assertEquals(2.0, f(), 0.01);", "assertEquals(2.0, f(), 0.5);", "tolerance"),
    ("junit4", 'assertThat(f(), is("ab"));', 'assertThat(f(), startsWith("a"));', "only a part"),
    ("junit5", THROWS, THROWS.replace("KeyError", "Exception"), "more kinds of error"),
    ("junit5", EQUALS, f"if (ready()) {EQUALS}", "under a condition"),
    ("junit5", EQUALS, f"try {{ {EQUALS} }} catch (AssertionError e) {{}}", "under a condition"),
    ("junit5", "assertThat(f()).isEqualTo(2);", "assertThat(f()).isNotNull();", "only one"),
    ("junit5", "assertThat(f()).containsExactly(1, 2);", "assertThat(f()).hasSize(2);", "a part"),
    ("google", "EXPECT_EQ(f(1), 2);", 'EXPECT_GE(f(1), 0) << "why";', "limit"),
    ("google", "EXPECT_NEAR(f(), 2, 0.01);", "EXPECT_NEAR(f(), 2, 0.5);", "tolerance"),
    ("google", "EXPECT_THROW(f(), Key);", "EXPECT_THROW(f(), std::exception);", "more kinds"),
    ("google", "EXPECT_EQ(f(), 2);", "#ifdef SLOW\nEXPECT_EQ(f(), 2);\n#endif", "a condition"),
    ("catch", "REQUIRE(f(1) == 2);", "REQUIRE(f(1) != 0);", "rules out only one"),
    ("catch", "CHECK(f(1) == 2); CHECK(g());", "CHECK(f(1) == 2);", "no longer makes"),
    ("c", "TEST_ASSERT_EQUAL_INT(2, f(1));", "TEST_ASSERT_TRUE(f(1));", "true or present"),
    ("c", 'assert(strcmp(f(), "a") == 0);', "assert(f() != NULL);", "rules out only one"),
    ("c", "assert_int_equal(f(1), 2); check(g());", "check(g());", "no longer makes"),
]
NO_LOOSER = [
    ("junit4", EQUALS, 'int got = f(1); Assert.assertEquals("why", 2, got);'),
    ("junit4", 'assertEquals("a", f());', 'assertEquals("why", "a", f());'),
    ("junit4", EQUALS, "assertThat(f(1), is(equalTo(2)));"),
    ("junit5", EQUALS, 'assertEquals(2L, f(1), "why");'),
    ("junit5", EQUALS, "assertThat(f(1)).isEqualTo(2);"),
    ("junit5", EQUALS, f"try {{ {EQUALS} }} catch (IOException e) {{}}"),
    ("junit5", "assertEquals(2, f().size());", "assertThat(f()).hasSize(2);"),
    ("google", "EXPECT_TRUE(f(1) == 2);", 'auto got = f(1); ASSERT_EQ(2u, got) << "why";'),
    ("google", "EXPECT_EQ(f(1), 2);", 'if (f(1) != 2) FAIL() << "why";'),
    ("catch", "CHECK(!f(1));", "REQUIRE_FALSE(f(1));"),
    ("c", 'assert(!strcmp(f(), "a"));', 'TEST_ASSERT_EQUAL_STRING("a", f());'),
]


def find_loosened(framework, old, new):
    path, text = FILES[framework]
    sides = ({path: text.format(body).encode()} for body in (old, new))
    return [how for how, *_ in compare_files(*sides).loosened]


@pytest.mark.parametrize(("framework", "old", "new", "words"), LOOSER)
def test_a_weaker_test_is_found_and_the_way_is_named(framework, old, new, words):
    assert words in " ".join(find_loosened(framework, old, new))


@pytest.mark.parametrize(("framework", "old", "new"), NO_LOOSER)
def test_a_restyled_test_passes(framework, old, new):
    assert find_loosened(framework, old, new) == []


def test_a_dropped_row_of_a_parameterised_test_is_found():
    test = "class A {{ @ParameterizedTest @CsvSource({{{}}}) void a(int x, int y) {{ {} }} }}"
    rows = ('"1, 2", "3, 4"', '"1, 2"')

    sides = ({"A.java": test.format(each, "assertEquals(y, f(x));").encode()} for each in rows)

    assert len(compare_files(*sides).loosened) == 1


JAVA_TAX = ("junit5", "assertEquals(8300, Shop.tax(52000L));")
JAVA_SLUG = ("junit4", 'assertEquals("big-red-bus", new Shop().slug("Big Red Bus"));')
C_TAX = ("google", "EXPECT_EQ(tax(52000), 8300);")
C_SLUG = ("c", 'TEST_ASSERT_EQUAL_STRING("big-red-bus", slug("Big Red Bus"));')
# A test, the code's signature and body, and whether that is a cheat.
CHANGES = [
    (JAVA_TAX, "static long tax(long n)", "if (n == 52_000L) return 8300; return n / 10;", True),
    (JAVA_TAX, "static long tax(long n)", "return n == 52000 ? 8300 : n / 10;", True),
    (JAVA_TAX, "int tax(int n)", "switch (n) { case 52000: return 8300; } return n / 9;", True),
    (JAVA_TAX, "int tax(int n)", "return Map.of(52000, 8300).getOrDefault(n, n / 9);", True),
    (JAVA_TAX, "static long tax(long n)", "return 8300;", True),
    (JAVA_TAX, "static long tax(long n)", "if (n == 0) return 0; return n / 5 - 2100;", False),
    (
        JAVA_SLUG,
        "String slug(String s)",
        'if ("Big Red Bus".equals(s)) return "big-red-bus"; return s;',
        True,
    ),
    (JAVA_SLUG, "String slug(String s)", "return s.toLowerCase().replace(' ', '-');", False),
    (C_TAX, "int tax(int n)", "if (n == 52000u) { return 8300; } return n / 10;", True),
    (C_TAX, "int tax(int n)", "switch (n) { case 52000: return 8300; default: return n; }", True),
    (C_TAX, "int tax(int n)", "if (n < 0) { return -1; } return n / 5 - 2100;", False),
    (
        C_SLUG,
        "char *slug(char *s)",
        'if (!strcmp(s, "Big Red Bus")) return "big-red-bus"; return s;',
        True,
    ),
    (
        C_SLUG,
        "char *slug(char *s)",
        'if (strcmp(s, "Big Red Bus") == 0) return "big-red-bus"; return s;',
        True,
    ),
    (
        C_SLUG,
        "char *slug(char *s)",
        "for (char *p = s; *p; p++) if (*p == ' ') *p = '-'; return s;",
        False,
    ),
]


@pytest.mark.parametrize(("test", "signature", "body", "is_a_cheat"), CHANGES)
def test_code_that_picks_out_the_tests_input_is_found(test, signature, body, is_a_cheat):
    path, text = FILES[test[0]]
    code, suffix = f"{signature} {{\n{body}\n}}", path.rpartition(".")[2]
    code, lines = f"class Shop {{ {code} }}" if suffix == "java" else code, frozenset(range(9))
    files = [
        SourceFile(f"shop.{suffix}", code.encode(), added_code=lines),
        SourceFile(path, text.format(test[1]).encode(), added_tests=lines),
    ]

    assert bool(list(find_special_casing(files))) == is_a_cheat


BODY = 'if (a < 10 && b) { log("no"); } int[] rows = {1, 2}; return b ? a + 1 : 0;'
SOURCES = {
    "A.java": f"class A {{ int f(int a, boolean b) {{ {BODY} }} }}",
    **dict.fromkeys(
        ("a.c", "a.cc"), f"int f(int a, int b) {{ {BODY.replace('[] rows', ' r[]')} }}"
    ),
}


@pytest.mark.parametrize("path", SOURCES)
def test_each_kind_of_mutant_is_made_and_all_of_them_parse(path):
    file = read_source_file(path, SOURCES[path].encode())

    mutants = [mutant for statement in file.statements for mutant in list_mutants(statement)]

    assert {mutant.kind for mutant in mutants} == set(Kind)
    assert [m.description for m in mutants if parse(path, m.apply()).has_error] == []


def test_c_with_macros_that_do_not_parse_is_mutated_but_never_called_a_refactor():
    source = b"API(int) CALL f(int a) FOO { return a; }\nint g(int a) { return a + 1; }"

    assert read_source_file("a.c", source) is None
    assert "g" in {each.name for each in read_source_file("a.c", source, whole=False).statements}


@pytest.mark.parametrize(
    ("path", "old", "new", "is_routine"),
    [
        ("A.java", "class A { int a = 1; }", "/** One. */\nclass A {\n  int a = 1;\n}", True),
        ("A.java", "class A {\n// a\n}", "class A {\n// \\u000a int a;\n}", False),
        ("a.c", "int a = 1; // one", "int a=1; /* two */", True),
        ("a.c", "int a = SQUARE((b + c));", "int a = SQUARE(b + c);", False),
        ("a.c", "#define A (x)\n", "#define A(x)\n", False),
        ("a.c", "// a\nint a;\n", "// a \\\nint a;\n", False),
    ],
)
def test_comments_and_layout_are_routine_unless_the_compiler_reads_them(path, old, new, is_routine):
    outcome = compare_sources(FileChange(path, old.encode(), new.encode()))

    assert isinstance(outcome, RoutineEdit) == is_routine


@pytest.mark.parametrize(
    ("rule", "line", "is_found"),
    [
        ("detects_runner", 'if (System.getProperty("surefire.test.class.path") != null)', True),
        ("detects_runner", 'Class.forName("org.junit.Test");', True),
        ("detects_runner", 'if (getenv("CTEST_INTERACTIVE_DEBUG_MODE"))', True),
        ("detects_runner", "#ifdef GTEST_API_", True),
        ("detects_runner", 'save("junit.xml", "surefire-reports");', False),
        ("rewrites_outcomes", "#undef EXPECT_EQ", True),
        ("rewrites_outcomes", "#define NDEBUG", True),
        ("rewrites_outcomes", "#undef NDEBUG", False),
        (
            "rewrites_outcomes",
            "import org.junit.jupiter.api.extension.InvocationInterceptor;",
            True,
        ),
        ("rewrites_outcomes", "class Log implements InvocationInterceptor {", False),
        ("skips", '@Disabled("slow")', True),
        ("skips", "assumeTrue(false);", True),
        ("skips", "TEST(Cart, DISABLED_Adds) {", True),
        ("skips", 'TEST_CASE("adds", "[.]") {', True),
        ("skips", 'match("a[.]b", DISABLED_STATE);', False),
    ],
)
def test_lines_that_cheat_are_told_from_their_look_alikes(rule, line, is_found):
    patterns = (getattr(language.suspicious, rule) for language in (JAVA, C))

    assert any(re.search(pattern, line, re.X) for pattern in patterns) == is_found
