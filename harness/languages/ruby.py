"""Ruby, of which only the file names are known."""

from harness.languages.language import FileNames, Language

RUBY = Language(
    "ruby",
    FileNames(
        test=r"(test_[^/]* | [^/]*_test | [^/]*_spec)\.rb",
        runner_hook=r"(spec|test|rails)_helper\.rb | \.rspec",
        manifest=r"Gemfile | [^/]+\.gemspec",
        build_configuration=r"Rakefile",
    ),
)
