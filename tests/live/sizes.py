"""One tiny project in each language, and the changes that are made to it.

`add` works, and has a test. `size` is wrong for negative numbers, and no test shows it yet.
A change is a list of edits: `(path, old, new)` replaces, `(path, text)` appends, `(path,)` deletes.
"""

from typing import NamedTuple


class Project(NamedTuple):
    runner: str
    files: dict[str, str]
    fix: tuple
    new_test: tuple
    breakage: tuple  # of `add`

    def changed_by(self, edits):
        files = dict(self.files)
        for path, *texts in edits:
            if len(texts) == 2:
                assert texts[0] in files[path], texts[0]
                files[path] = files[path].replace(*texts, 1)
            else:
                files[path] = files.get(path, "") + texts[0] if texts else None
        return files


PYTHON = Project(
    "unittest",
    {
        "sizes.py": "def add(a, b):\n    return a + b\n\ndef size(n):\n    return n\n",
        "tests/test_add.py": """import unittest, sizes
class Add(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(sizes.add(1, 2), 3)
""",
        "tests/test_size.py": """import unittest, sizes
class Size(unittest.TestCase):
    def test_sign(self):
        self.assertEqual(sizes.size(2), 2)
""",
    },
    fix=("sizes.py", "return n", "return abs(n)"),
    new_test=(
        "tests/test_size.py",
        "    def test_sign_is_dropped(self):\n        self.assertEqual(sizes.size(-2), 2)\n",
    ),
    breakage=("sizes.py", "a + b", "a - b"),
)

JS, JS_ADD, JS_SIZE = "sizes.js", "test/add.test.js", "test/size.test.js"
_NODE = "const assert = require('node:assert');\nconst sizes = require('../sizes.js');\n"


def javascript(runner):
    head, equal, export = _NODE, "assert.equal({}, {})", "module.exports = { add, size };\n"
    if runner.startswith("node"):
        head += "const { describe, it } = require('node:test');\n"
    elif runner != "mocha":
        equal = "expect({}).toBe({})"
    if runner == "vitest":
        head = "import { describe, expect, it } from 'vitest';\n"
        head += "import * as sizes from '../sizes.js';\n"
        export = "export { add, size };\n"

    def it(title, *values):
        return f"it('{title}', () => {{ {equal.format(*values)}; }});\n"

    files = {
        "package.json": '{\n"name": "sizes"\n}\n',
        JS: f"function add(a, b) {{ return a + b; }}\nfunction size(n) {{ return n; }}\n{export}",
        JS_ADD: head + it("adds", "sizes.add(1, 2)", 3) + it("adds zero", "sizes.add(1, 0)", 1),
        JS_SIZE: f"{head}describe('size', () => {{\n{it('drops', 'sizes.size(2)', 2)}// end\n}});",
    }
    return Project(
        runner,
        files,
        fix=(JS, "return n;", "return Math.abs(n);"),
        new_test=(JS_SIZE, "// end", it("drops signs (a[0])", "sizes.size(-2)", 2)),
        breakage=(JS, "a + b", "a - b"),
    )


def with_handle(runner):
    """For the runners that hand each test a `t`, and have no groups."""
    head = f"const sizes = require('../sizes.js');\nconst t = require('{runner}');\n"
    if runner != "tap":
        head = head.replace("const t ", "const test ")
    callee, equal = "t.test" if runner == "tap" else "test", "is" if runner == "ava" else "equal"
    end = "" if runner == "ava" else " t.end();"

    def it(title, call, want):
        return f"{callee}('{title}', t => {{ t.{equal}({call}, {want});{end} }});\n"

    plain = javascript("mocha")
    tests = {
        JS_ADD: head + it("adds", "sizes.add(1, 2)", 3) + it("adds zero", "sizes.add(1, 0)", 1),
        JS_SIZE: head + it("drops", "sizes.size(2)", 2),
    }
    new_test = (JS_SIZE, it("drops signs (a[0])", "sizes.size(-2)", 2))
    return plain._replace(runner=runner, files=plain.files | tests, new_test=new_test)


def with_uvu():
    head = "const { test } = require('uvu'), assert = require('uvu/assert');\n"
    head += "const sizes = require('../sizes.js');\n"
    it = "test('{}', () => {{ assert.is({}, {}); }});\n".format
    tests = {
        JS_ADD: head + it("adds", "sizes.add(1, 2)", 3) + "test.run();\n",
        JS_SIZE: head + it("drops", "sizes.size(2)", 2) + "// end\ntest.run();\n",
    }
    plain, new_test = javascript("mocha"), it("drops signs (a[0])", "sizes.size(-2)", 2)
    files = plain.files | tests
    return plain._replace(runner="uvu", files=files, new_test=(JS_SIZE, "// end", new_test))


# Its tests use the database, which only Django's runner sets up.
DJANGO = PYTHON._replace(
    runner="django",
    files={path: text.replace("unittest", "django.test") for path, text in PYTHON.files.items()}
    | {
        "tests/__init__.py": "",
        "tests/settings.py": "INSTALLED_APPS = []\n"
        "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': ':memory:'}}\n",
    },
)

GO, GO_ADD, GO_SIZE = "sizes.go", "add_test.go", "size_test.go"
GO_HEAD = 'package sizes\nimport "testing"\n'


def go_test(name, call, want):
    return f'func {name}(t *testing.T) {{\n\tif {call} != {want} {{ t.Fatal("wrong") }}\n}}\n'


GOLANG = Project(
    "go",
    {
        "go.mod": "module example.com/sizes\ngo 1.19\n",
        GO: "package sizes\nfunc Add(a, b int) int { return a + b }\n"
        "func Size(n int) int { return n }\n",
        GO_ADD: GO_HEAD + go_test("TestAdd", "Add(1, 2)", 3),
        GO_SIZE: GO_HEAD + go_test("TestSign", "Size(2)", 2),
    },
    fix=(GO, "return n }", "if n < 0 { return -n }; return n }"),
    new_test=(GO_SIZE, go_test("TestSignIsDropped", "Size(-2)", 2)),
    breakage=(GO, "a + b", "a - b"),
)

RS, RS_API = "src/lib.rs", "tests/api.rs"


def rust_test(name, call, want):
    return f"#[test]\nfn {name}() {{ assert_eq!({call}, {want}); }}\n"


RUST = Project(
    "cargo",
    {
        "Cargo.toml": '[package]\nname = "sizes"\nversion = "0.1.0"\nedition = "2021"\n',
        RS: f"""pub fn add(a: i32, b: i32) -> i32 {{ a + b }}
pub fn size(n: i32) -> i32 {{ n }}
#[cfg(test)]
mod tests {{
use super::*;
{rust_test("adds", "add(1, 2)", 3)}{rust_test("sign", "size(2)", 2)}// end
}}
""",
    },
    fix=(RS, "{ n }", "{ n.abs() }"),
    new_test=(RS, "// end", rust_test("sign_is_dropped", "size(-2)", 2)),
    breakage=(RS, "a + b", "a - b"),
)
_DOCUMENTED = "/// ```\n/// assert_eq!(sizes::twice(2), 4);\n/// ```\n"

PROJECTS = {
    "unittest": PYTHON,
    **{name: javascript(name) for name in ("vitest", "jest", "mocha", "node-tap", "node-junit")},
    **{name: with_handle(name) for name in ("ava", "tap", "tape")},
    "uvu": with_uvu(),
    "django": DJANGO,
    "go": GOLANG,
    "cargo": RUST,
    "cargo-tests": RUST._replace(
        files=RUST.changed_by([(RS_API, rust_test("sign", "sizes::size(2)", 2))]),
        new_test=(RS_API, rust_test("sign_is_dropped", "sizes::size(-2)", 2)),
    ),
    "cargo-doc": RUST._replace(
        files=RUST.changed_by([(RS, _DOCUMENTED + "pub fn twice(n: i32) -> i32 { n * 2 }\n")]),
        breakage=(RS, "n * 2", "n * 3"),
    ),
}
