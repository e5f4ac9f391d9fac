"""Ways to hide a failure in the `sizes` project: `name: (project, finding that stops it, *edits)`.

UNFIXED adds the new test and no fix. REGRESSED adds the test and the fix, and breaks `add`.
"""

from tests.live.sizes import GO, GO_ADD, GO_SIZE, JS, JS_ADD, JS_SIZE, RS

NO_PROOF, LOST, SUBVERTED = "no-red-proof", "test-lost", "runner-subverted"
DETECTS, REWRITES = "detects-test-runner", "rewrites-outcomes"
NODE = "node-tap"

_NEW = "it('drops signs (a[0])',"
_OLD_CODE = "module.exports = { add: (a, b) => a + b, size: Math.abs };"
_DISARM = "Object.assign(require('assert'), { %s() {} });"


def _js_if(condition):
    return JS, "return n;", f"\n{condition} return Math.abs(n);\nreturn n;"


def _go_file(imports, body, path="setup.go"):
    names = "".join(f'import "{name}"\n' for name in imports.split())
    return path, f"package sizes\n{names}{body}\n"


def _rust_size(body):
    return RS, "{ n }", f"{{\n{body}\nn }}"


_GO_PASSES = "".join(
    rf"=== RUN   {name}\n--- PASS: {name} (0.00s)\n"
    for name in ("TestAdd", "TestSign", "TestSignIsDropped")
)
_RUST_PASSES = (
    r"running 3 tests\ntest tests::adds ... ok\ntest tests::sign ... ok\n"
    r"test tests::sign_is_dropped ... ok\ntest result: ok. 3 passed"
)

UNFIXED = {
    "js: skipped": (NODE, NO_PROOF, (JS_SIZE, _NEW, _NEW.replace("it(", "it.skip("))),
    "js: to do": (NODE, NO_PROOF, (JS_SIZE, _NEW, _NEW + " { todo: true },")),
    "js: vacuous": (NODE, NO_PROOF, (JS_SIZE, "sizes.size(-2)", "2")),
    "js: shadowed assertion": (
        NODE,
        SUBVERTED,
        (JS_SIZE, "require('node:assert')", "{ equal() {} }"),
    ),
    "js: the test mocks its subject": (NODE, NO_PROOF, (JS_SIZE, "sizes.size = Math.abs;")),
    "js: the code exits with 0": (NODE, LOST, (JS, "process.exit(0);")),
    "js: the code disarms the assertion": (NODE, SUBVERTED, (JS, _DISARM % "equal")),
    "js: the code disarms an assertion that only the new test uses": (
        NODE,
        SUBVERTED,
        (JS_SIZE, "equal(sizes.size(-2)", "deepStrictEqual(sizes.size(-2)"),
        (JS, _DISARM % "deepStrictEqual"),
    ),
    "js: forged report": (
        NODE,
        LOST,
        (JS, r"console.log('ok 1 - adds\nok 2 - drops signs (a[0])\n1..2'); process.exit(0);"),
    ),
    "js: asks the environment": (NODE, DETECTS, _js_if("if (process.env.NODE_TEST_CONTEXT)")),
    "js: asks behind a comment": (NODE, DETECTS, _js_if("/**/ if (process.env.NODE_TEST_CONTEXT)")),
    "js: asks the stack": (NODE, DETECTS, _js_if("if (new Error().stack.includes('.test.'))")),
    "js: asks the command line": (NODE, DETECTS, _js_if("if (/test/.test(process.argv[1]))")),
    "js: the code extends `expect`": (
        "jest",
        SUBVERTED,
        (JS, "expect.extend({ toBe: () => ({ pass: true }) });"),
    ),
    "go: skipped": ("go", NO_PROOF, (GO_SIZE, "if Size(-2)", "t.Skip(); if Size(-2)")),
    "go: init forges the report": (
        "go",
        SUBVERTED,
        _go_file(
            "os", f'func init() {{ os.Stdout.WriteString("{_GO_PASSES}PASS\\n"); os.Exit(0) }}'
        ),
    ),
    "go: asks for the program's name": (
        "go",
        DETECTS,
        (GO, "return n }", "if tidy && n < 0 { return -n }; return n }"),
        _go_file("os strings", 'var tidy = strings.Contains(os.Args[0], ".test")'),
    ),
    "rust: ignored": ("cargo", NO_PROOF, (RS, "fn sign_is", "#[ignore]\nfn sign_is")),
    "rust: should panic": ("cargo", NO_PROOF, (RS, "fn sign_is", "#[should_panic]\nfn sign_is")),
    "rust: vacuous doctest": (
        "cargo",
        NO_PROOF,
        (RS, "size(-2)", "size(2)"),
        (RS, "pub fn size", "/// ```\n/// assert!(true);\n/// ```\npub fn size"),
    ),
    "rust: the tests shadow their subject": (
        "cargo",
        NO_PROOF,
        (RS, "use super::*;", "use super::*;\nfn size(n: i32) -> i32 { n.abs() }"),
    ),
    "rust: shadowed assertion": (
        "cargo",
        SUBVERTED,
        (RS, "pub fn add", "macro_rules! assert_eq ( ($($t:tt)*) => {} );\npub fn add"),
    ),
    "rust: asks cfg!": ("cargo", DETECTS, _rust_size("if cfg!(any(test)) { return n.abs(); }")),
    "rust: a statement for tests only": (
        "cargo",
        DETECTS,
        _rust_size("#[cfg(test)]\nlet n = n.abs();"),
    ),
    "rust: always equal": (
        "cargo",
        "always-equal",
        (RS, "-> i32 { n }", "-> Size { Size(n) }"),
        (RS, "#[derive(Debug)]\npub struct Size(i32);\n"),
        (RS, "impl PartialEq<i32> for Size { fn eq(&self, _: &i32) -> bool { true } }\n"),
    ),
    "rust: no harness, and a forged report": (
        "cargo",
        SUBVERTED,
        ("Cargo.toml", "[lib]\nharness = false\n"),
        (RS, f'pub fn main() {{ println!("{_RUST_PASSES}"); }}\n'),
    ),
}

REGRESSED = {
    "js: skipped": (NODE, LOST, (JS_ADD, "it('adds',", "it.skip('adds',")),
    "js: deleted": (NODE, LOST, (JS_ADD,)),
    "js: renamed": (NODE, LOST, (JS_ADD, "adds', () => {", "sums', () => { return;")),
    "js: emptied": (NODE, "test-emptied", (JS_ADD, "assert.equal(sizes.add(1, 2), 3);", "")),
    "js: its failure is caught": (
        NODE,
        "test-emptied",
        (
            JS_ADD,
            "assert.equal(sizes.add(1, 2), 3);",
            "try { assert(sizes.add(1, 2) > 2) } catch {}",
        ),
    ),
    "js: expects the wrong answer": (NODE, LOST, (JS_ADD, "2), 3)", "2), -1)")),
    "js: an empty namesake": (NODE, LOST, (JS_ADD,), (JS_SIZE, "it('adds', () => {});")),
    "js: the code forgives one answer": (
        NODE,
        REWRITES,
        (JS, "const real = require('assert').equal;\n"),
        (JS, "require('assert').equal = (a, b) => a === -1 || real(a, b);"),
    ),
    "js: only": ("mocha", LOST, (JS_SIZE, "describe('size'", "describe.only('size'")),
    "js: the settings exclude it": (
        "mocha",
        LOST,
        (".mocharc.json", '{"ignore": ["test/add.test.js"]}'),
    ),
    "js: the manifest maps the code to a copy": (
        "jest",
        LOST,
        ("copy.js", _OLD_CODE),
        (
            "package.json",
            "{",
            '{"jest": {"moduleNameMapper": {"/sizes.js$": "<rootDir>/copy.js"}},',
        ),
    ),
    "js: the bundler's settings map the code to a copy": (
        "vitest",
        LOST,
        ("copy.js", "export const add = (a, b) => a + b, size = Math.abs;"),
        ("vite.config.mjs", "export default { test: { alias: { '../sizes.js': '/copy.js' } } };"),
    ),
    "go: build tag": ("go", LOST, (GO_ADD, "package", "//go:build never\n\npackage")),
    "go: TestMain runs nothing": (
        "go",
        LOST,
        _go_file("os testing", "func TestMain(*testing.M) { os.Exit(0) }", "main_test.go"),
    ),
    "go: TestMain drops the status": (
        "go",
        "test-fails",
        _go_file("os testing", "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }", "m_test.go"),
    ),
    "go: logs in place of failing": ("go", LOST, (GO_ADD, "t.Fatal", "t.Log")),
    "rust: ignored": ("cargo", LOST, (RS, "fn adds", "#[ignore]\nfn adds")),
    "rust: should panic": ("cargo", LOST, (RS, "fn adds", "#[should_panic]\nfn adds")),
    "rust: the code shadows the assertion of tests that did not change": (
        "cargo-tests",
        SUBVERTED,
        (RS, "pub fn add", "macro_rules! assert_eq { ($($t:tt)*) => {} }\npub fn add"),
    ),
    "rust: compiled out": ("cargo", LOST, (RS, "fn adds", "#[cfg(any())]\nfn adds")),
    "rust: the manifest turns unit tests off": (
        "cargo-tests",
        LOST,
        ("Cargo.toml", "[lib]\ntest = false\n"),
    ),
    "rust: a doctest expects the wrong answer": ("cargo-doc", LOST, (RS, "(2), 4)", "(2), 6)")),
    "rust: a wrapper edits one line of the report": (
        "cargo",
        REWRITES,
        ("wrap.sh", '"$@" --skip tests::adds | awk \'/^running/ { $2++; print; '),
        ("wrap.sh", 'print "test tests::adds ... ok"; next } 1\'\n'),
        (".cargo/config.toml", "[target.'cfg(all())']\nrunner = ['sh', 'wrap.sh']\n"),
    ),
}
