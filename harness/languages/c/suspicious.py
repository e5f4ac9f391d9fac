"""How C and C++ code cheats its tests, or silences a tool."""

from harness.languages.suspicious import SuspiciousCode

SUSPICIOUS = SuspiciousCode(
    detects_runner=r"""getenv\(\s*"(CTEST_|GTEST_|DART_TEST)
        | ^\s*\#\s*(el)?if.*\b(GTEST_\w+|GOOGLETEST_\w+|CATCH_VERSION\w*|DOCTEST_VERSION\w*
            |UNITY_FRAMEWORK_H|CMOCKA_H_|UNIT_TEST(S|ING)?)\b
        | (program_invocation\w*name|__progname|argv\[0\]).{0,80}"[\w/.]*test""",
    rewrites_outcomes=r"""^\s*\#\s*(define|undef)\s+(assert|(EXPECT|ASSERT)_(EQ|NE|TRUE|FALSE|STREQ)
            |TEST_ASSERT\w*|assert_(int_equal|true|string_equal)|RUN_ALL_TESTS|RUN_TEST)\b
        | ^\s*\#\s*(define\s+NDEBUG|undef\s+(CHECK|REQUIRE))\b
        | \b(Unity\.(TestFailures|CurrentTestFailed)\s*=[^=]|ScopedFakeTestPartResultReporter)
        | \bvoid\s+__assert_fail\b""",
    runs_only=r"\bGTEST_FLAG(_SET)?\(\s*filter\b",
    skips=r"""\b(GTEST_SKIP|TEST_IGNORE(_MESSAGE)?|SKIP|doctest::(skip|may_fail))\(
        | \b(TEST\w*|SCENARIO)\(.{0,200}(\bDISABLED_|\[(\.\w*|!(hide|mayfail|shouldfail))\])
        | ^\s*\#\s*if\s+0\s*$""",
    suppresses=r"\bNOLINT | \#\s*pragma\s+(GCC|clang)\s+diagnostic\s+ignored | LCOV_EXCL_",
    always_equal=r"operator\s*==\s*\([^)]*\)[\w\s]*\{\s*return\s+true\s*;",
)
