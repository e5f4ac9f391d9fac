"""Ruby, of which only the file names are known."""

from harness.languages.language import FileNames, Language
from harness.languages.suspicious import SuspiciousCode

RUBY = Language(
    "ruby",
    FileNames(
        test=r"(test_[^/]* | [^/]*_test | [^/]*_spec)\.rb",
        runner_hook=r"(spec|test|rails)_helper\.rb | \.rspec",
        manifest=r"Gemfile | [^/]+\.gemspec",
        build_configuration=r"Rakefile",
        test_support=r"spec/.*\.rb",
    ),
    unparsed_suffixes=(".rb",),
    suspicious=SuspiciousCode(suppresses=r"\#\s*rubocop:disable"),
)
