import pytest

from harness.config.repo_config import Check, RepoConfig
from harness.languages.path_kinds import PathClassifier, affects_everything

KINDS = {
    "test": """
        test_a.py pkg/a_test.py app/tests.py tests/data/big.json tests/README.md pkg/conftest.py
        src/a.test.js src/a.spec.tsx src/a-test.mjs test.js src/__tests__/a.ts src/__mocks__/fs.js
        src/__snapshots__/a.snap jest.config.ts vitest.workspace.js .mocharc.yml src/setupTests.ts
        src/test-setup.ts pkg/a_test.go pkg/testdata/in.txt tests/api.rs src/tests.rs
        test/lib/a.rb src/parser_tests.rs spec/a_spec.rb gem/spec/support/b.rb test/test_a.rb .rspec
    """,
    "code": """
        contest.py latest/a.py src/testing.py attest.go testify.go src/spec/openapi.ts src/latest.js
        src/inspect.ts src/lib.rs src/protests.rs lib/a.rb package.json vite.config.ts Cargo.toml
        docs/conf.py requirements.txt README.py lib/rack/test/jar.rb gem/lib/a/spec/b.rb
        grader/testcases.json data.json src/testdata.js
    """,
    "documentation": "README README.md docs/a.rst docs/logo.png pkg/CHANGELOG.txt LICENSE",
}


@pytest.mark.parametrize(
    ("path", "kind"), [(path, kind) for kind, paths in KINDS.items() for path in paths.split()]
)
def test_a_path_is_known_by_its_language_s_conventions(path, kind):
    assert PathClassifier(RepoConfig()).classify(path) == kind


def test_a_check_can_declare_more_tests():
    kinds = PathClassifier(RepoConfig(checks=(Check(name="a", run="a", tests=("cases/**",)),)))

    assert [kinds.classify(path) for path in ("cases/a.md", "src/cases.py")] == ["test", "code"]


@pytest.mark.parametrize(
    ("path", "everything"),
    [
        *((path, True) for path in ("Cargo.lock", "web/package.json", "go.sum", "conftest.py")),
        *((path, True) for path in (".cargo/config.toml", "tsconfig.base.json", "Gemfile")),
        *((path, False) for path in ("api/conftest.py", "src/lock.rs", "README.md")),
    ],
)
def test_shared_configuration_affects_every_result(path, everything):
    assert affects_everything(path) is everything


def test_a_python_package_called_test_is_code_if_it_holds_no_test():
    tests = ["app/test/helper.py", "app/test/unit/test_a.py", "test/util.py", "tests/a/test/b.py"]
    tests += ["src/test/java/CartTest.java", "web/test/data.json"]
    files = ["web/test/client.py", *tests]

    kinds = PathClassifier(RepoConfig(), files=files)

    assert [kinds.classify(path) for path in files] == ["code", *["test"] * len(tests)]
