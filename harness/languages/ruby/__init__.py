"""Ruby."""

from pathlib import Path

from harness.languages.language import FileNames, Language
from harness.languages.ruby.assertions import DIALECT
from harness.languages.ruby.definitions import find_tests, get_declared_name
from harness.languages.ruby.grammar import GRAMMAR
from harness.languages.ruby.layout import LAYOUT
from harness.languages.ruby.manifests import MANIFESTS
from harness.languages.ruby.minitest import MINITEST, RAKE_TEST
from harness.languages.ruby.mutations import MUTATIONS
from harness.languages.ruby.project import detect_project
from harness.languages.ruby.rspec import RSPEC
from harness.languages.ruby.suspicious import SUSPICIOUS
from harness.languages.ruby.vocabulary import VOCABULARY
from harness.languages.toolchain import Toolchain

RUBY = Language(
    "ruby",
    FileNames(
        test=r"(test_[^/]* | [^/]*_test | [^/]*_spec | (test|spec)/(.*/)?spec_[^/]*)\.rb",
        # Helpers load all of `support/` without naming its files.
        runner_hook=r"""(spec|test|rails)_helper\.rb | (spec|test)/(helper|support/.+)\.rb
            | \.rspec(-local)?""",
        manifest=r"Gemfile | gems\.rb | [^/]+\.gemspec",
        lock_file=r"Gemfile\.lock | gems\.locked",
        build_configuration=r"[Rr]akefile(\.rb)? | \.simplecov | \.bundle/config",
        test_support=r"spec/.*\.rb",
        # Such as lib/rack/test/jar.rb, but for the files that are named as tests.
        shipped=r"lib/(?!(.*/)?(test_[^/]* | [^/]*_(test|spec) | spec_helper)\.rb$).*\.rb",
    ),
    grammars={".rb": GRAMMAR},
    find_tests=find_tests,
    suspicious=SUSPICIOUS,
    assertions=DIALECT,
    vocabulary=VOCABULARY,
    layout=LAYOUT,
    manifests=MANIFESTS,
    runners=(RSPEC, MINITEST, RAKE_TEST),
    reporters=Path(__file__).with_name("reporters"),
    detect_project=detect_project,
    detects=("minitest", "RSpec"),
    toolchains=(
        Toolchain(
            "ruby",
            ("ruby", "-e", "puts RbConfig::CONFIG['prefix']"),
            dependents=("bundle", "rake", "rspec"),
            system_paths=("/var/lib/gems",),  # where Debian's `gem install` puts them
        ),
    ),
    mutations=MUTATIONS,
    get_declared_name=get_declared_name,
    implicit_hooks=(
        r"^def (self\.)?(setup|teardown|startup|shutdown|(before|after)_\w+|run\w*|initialize"
        r"|method_missing|assert|refute|capture_exceptions)\b"
    ),
    downloads=(".bundle/cache/gems",),
)
